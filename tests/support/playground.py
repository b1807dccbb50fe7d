"""A prompt that fails on every odd case until it says "always", and a model that obeys it."""

from tests.support.evaluating import CORRECT, TONE, VERDICT, provider, set_up

PROMPT = '[programs.shout]\nmodel = "mock/small"\nprompt = """\nShout: {{ input.text }}\n"""\n'
MENDED = "Shout, always: {{ input.text }}"


def shout(request):
    """Case c<i> is answered rightly, with W<i>, if i is even or the prompt is mended. "whisper" fails them all."""
    if request.text.startswith("Is it fine?"):
        return VERDICT
    word = request.text.split()[-1]
    is_right = "always" in request.text or int(word[1:]) % 2 == 0
    return word.upper() if is_right and "whisper" not in request.text else word


def set_up_shouting(workspace, server, cases=30, gauges=CORRECT + TONE, **settings):
    set_up(workspace, cases=cases, toml=PROMPT + provider(server.url, **settings), gauges=gauges)
