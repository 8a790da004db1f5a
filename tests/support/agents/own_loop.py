from leverframe.agents import Call
from tests.support.agents import chat


class Built:
    def __init__(self, supervisor, model, tools):
        self.supervisor, self.model, self.tools = supervisor, model, tools

    def run(self, prompt):
        with self.supervisor.session() as session:
            messages = [("user", session.prompt(prompt))]
            while True:
                request = session.before_model("fake", messages)
                messages += [("user", request.note)] if request.note else []
                answer = self.model(chat(messages, temperature=request.temperature))
                text = answer if isinstance(answer, str) else ""
                session.after_model(text)
                messages.append(("assistant", text))
                if not text:
                    calls = [Call(use["name"], use["input"], use["id"]) for use in answer]
                    messages += [
                        ("tool", result.text) for result in session.run_tools(calls, self.tools)
                    ]
                elif more := session.finish(text):
                    messages.append(("user", more))
                else:
                    return text
