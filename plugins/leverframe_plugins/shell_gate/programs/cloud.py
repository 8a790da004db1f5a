"""Clouds, infrastructure as code, hosting platforms and package registries."""

from .phrases import Row


def _deletes(programs: str, *phrases: str) -> Row:
    return Row(programs, "cloud", "deletes cloud resources, with the data in them", *phrases)


def _destroys(programs: str, *phrases: str) -> Row:
    return Row(programs, "cloud", "destroys infrastructure, or the state that tracks it", *phrases)


_AWS = "delete*|terminate-*|purge-*|batch-delete-*|deregister-image|schedule-key-deletion"
ROWS = (
    _destroys("terraform tofu terragrunt", "destroy", "run-all|run destroy",
              "apply -destroy|--destroy", "state rm|push", "workspace delete", "force-unlock",
              "apply -replace|--replace -auto-approve|--auto-approve"),
    _destroys("pulumi", "destroy|down", "stack rm", "state delete"),
    _destroys("cdk aws-cdk cdktf vagrant kamal", "destroy|remove"),
    _destroys("serverless sls sst", "remove"),
    _destroys("sam amplify", "delete", "env remove"),
    _destroys("azd", "down"),
    _destroys("eb", "terminate"),
    _destroys("eksctl kops", "delete"),
    _destroys("virsh", "undefine|vol-delete|vol-wipe|pool-delete"),
    _deletes("aws awslocal", "s3 rm|rb", "s3 sync --delete", "s3 mv s3://* --recursive",
             f"* {_AWS}|close-account !delete-message|delete-tags"),
    _deletes("gcloud", "... delete|destroy !config|read|list|describe", "storage rm",
             "storage rsync --delete-unmatched-destination-objects"),
    _deletes("gsutil", "rm|rb", "rsync -d"),
    _deletes("bq", "rm"),
    _deletes("az", "... delete|delete-batch|purge", "storage remove"),
    _deletes("azcopy", "rm|remove"),
    _deletes("s3cmd s5cmd mc b2", "rm|rb|del|delete*"),
    _deletes("rclone", "purge|delete|deletefile|sync"),
    _deletes("doctl hcloud linode-cli vultr-cli scw oci openstack ibmcloud civo exo pscale neonctl "
             "neon atlas confluent databricks aliyun", "... delete|*-delete|destroy|terminate|rm"),
    _deletes("heroku", "destroy|*:destroy"),
    _deletes("fly flyctl", "destroy", "* destroy|delete|rm|remove"),
    _deletes("vercel", "remove|rm", "* remove|rm"),
    _deletes("netlify", "sites:delete"),
    _deletes("railway", "delete|down", "* delete"),
    _deletes("wrangler", "delete", "d1|r2|kv|kv:*|pages|queues|vectorize ... delete !--local"),
    _deletes("supabase", "projects|branches|functions delete", "storage rm"),
    _deletes("firebase", "*:delete|hosting:disable"),
    _deletes("render dokku cf", "delete*|*:destroy", "* delete"),
    _deletes("vault bao", "delete", "kv delete|destroy", "kv metadata delete", "secrets disable"),
    Row("restic borg velero tmutil", "cloud", "deletes backups",
        "forget|prune|delete", "backup delete"),
    Row("npm pnpm cargo gem", "cloud", "withdraws a published package", "unpublish|yank"),
)  # fmt: skip
