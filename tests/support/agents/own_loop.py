from leverframe.agents import Call
from tests.support.agents import chat


def run(supervisor, model, tools):
    with supervisor.session() as session:
        messages = [("user", session.prompt("go"))]
        while True:
            request = session.before_model("fake", messages)
            messages += [("user", request.note)] if request.note else []
            answer = model(chat(messages, temperature=request.temperature))
            text = answer if isinstance(answer, str) else ""
            session.after_model(text)
            messages.append(("assistant", text))
            if not text:
                calls = [Call(use["name"], use["input"], use["id"]) for use in answer]
                messages += [("tool", result.text) for result in session.run_tools(calls, tools)]
            elif more := session.finish(text):
                messages.append(("user", more))
            else:
                return text
