"""A worker process. A message is a task, or a warm-up and a new context; each is pickled."""

from __future__ import annotations

import os
import pickle
import threading
from queue import SimpleQueue

from eqseek.children import answer_stream

Messages = SimpleQueue[tuple[bytes, bytes] | bytes]


def main() -> None:
    messages, answers = Messages(), answer_stream()
    threading.Thread(target=_listen, args=[os.dup(0), messages], daemon=True).start()
    from eqseek.run.executors.base import perform_pickled  # slow, so only now

    context = None
    while True:
        if isinstance(message := messages.get(), bytes):
            answer = perform_pickled(context, message)
        else:
            if warm_up := pickle.loads(message[0]):
                warm_up()
            context, answer = pickle.loads(message[1]), b"ready"
        pickle.dump(answer, answers)
        answers.flush()


def _listen(descriptor: int, messages: Messages) -> None:
    """The stream closes when the parent ends, however that comes about. Then so does this."""
    stream = os.fdopen(descriptor, "rb")
    try:
        while True:
            messages.put(pickle.load(stream))
    finally:
        os._exit(0)


if __name__ == "__main__":
    main()
