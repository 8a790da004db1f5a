"""The optional OpenTelemetry exporter. Only its own process imports the SDK."""
