"""Messages, briefly."""


def user(text):
    return {"role": "user", "content": text}


def assistant(text):
    return {"role": "assistant", "content": text}


def contents(messages):
    return [message["content"] for message in messages]


def texts(records):
    return [record.text for record in records]
