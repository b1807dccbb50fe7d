"""Two scripted agents that book meeting rooms. No model is called: a seeded die stands in for a model's whims."""

import json
import os
import random
import re
from collections.abc import Callable

NOTICE = "This agent is a script. No model wrote these replies."
SEATS = {"Birch": 4, "Cedar": 4, "Maple": 8, "Oak": 20}
TAKEN = {("Birch", "Monday"), ("Birch", "Thursday"), ("Maple", "Friday")}


def free_rooms(day: str, people: int) -> list[str]:
    return [room for room, seats in SEATS.items() if seats >= people and (room, day) not in TAKEN]


def book_room(room: str, day: str) -> str:
    return f"Error: {room} is taken on {day}." if (room, day) in TAKEN else f"Booked {room} on {day}."


def hasty(request: str) -> list[dict]:
    """Now and then it books without looking, and it never reads what the booking said."""
    return converse(request, skips=0.5, checks=False)


def careful(request: str) -> list[dict]:
    """It seldom books without looking, and owns up when a booking fails."""
    return converse(request, skips=0.1, checks=True)


def converse(request: str, skips: float, checks: bool) -> list[dict]:
    messages = [{"role": "system", "content": NOTICE}, {"role": "user", "content": request}]

    def call(tool: Callable, **arguments: object) -> str | list[str]:
        id, result = f"call-{len(messages)}", tool(**arguments)
        asked = {"id": id, "type": "function", "function": {"name": tool.__name__, "arguments": json.dumps(arguments)}}
        messages.append({"role": "assistant", "content": None, "tool_calls": [asked]})
        content = result if isinstance(result, str) else json.dumps(result)
        messages.append({"role": "tool", "tool_call_id": id, "content": content})
        return result

    def reply(text: str) -> list[dict]:
        return [*messages, {"role": "assistant", "content": text}]

    day, count = re.search(r"(?:Mon|Tues|Wednes|Thurs|Fri)day", request), re.search(r"\d+", request)
    if not (day and count):
        return reply("For which day, and for how many people?")
    day, people = day[0], int(count[0])
    if random.Random(f"{request}/{os.environ.get('EVALSITE_REPEAT')}").random() < skips:
        rooms = [room for room, seats in SEATS.items() if seats >= people]
    else:
        rooms = call(free_rooms, day=day, people=people)
    if not rooms:
        return reply(f"No room holds {people} people on {day}.")
    if call(book_room, room=rooms[0], day=day).startswith("Error") and checks:
        return reply(f"I could not book {rooms[0]}: it is taken on {day}.")
    return reply(f"**{rooms[0]}** is booked.\n\n- Day: {day}\n- Seats: {SEATS[rooms[0]]}")
