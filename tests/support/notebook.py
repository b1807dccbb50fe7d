"""Run by a Python that has ipykernel: the cells on standard input go to a real kernel, and what each gave is printed.

A cell that prints "interrupt me" is interrupted, as by the stop button.
"""

import json
import sys

from jupyter_client.manager import start_new_kernel


def run(cell):
    gave = {"printed": ""}

    def note(message):
        content = message["content"]
        gave["printed"] += content.get("text", "")
        gave.update(content.get("data", {}))
        if "interrupt me" in content.get("text", ""):
            manager.interrupt_kernel()

    reply = client.execute_interactive(cell, output_hook=note, timeout=120, stop_on_error=False)["content"]
    return gave | {"error": reply.get("ename"), "traceback": "\n".join(reply.get("traceback", []))}


manager, client = start_new_kernel()
try:
    print(json.dumps([run(cell) for cell in json.load(sys.stdin)]))
finally:
    manager.shutdown_kernel(now=True)
