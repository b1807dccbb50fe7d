"""A prompt that fails on every odd case until it says "always", and a model that obeys it."""

from runs.models import Evaluation
from runs.work.foreground import attend
from runs.work.tries import work_on_tries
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


class Play:
    """A playground through the API, with the workers' part done here."""

    def __init__(self, api, **source):
        self.api, self.opened = api, api.post("playgrounds", source)
        self.path, self.page = f"playgrounds/{self.opened['id']}", f"/playground/{self.opened['id']}/"

    def post(self, part, status=None, **body):
        return self.api.post(f"{self.path}/{part}", body, status)

    def run(self, number=None, afresh=False, **draft):
        shown = self.post("run", draft=draft, number=number, afresh=afresh)["shown"]
        work_on_tries()
        return self.api.get(self.path, number=shown["number"])

    def confirm(self, **body):
        started = self.post("confirmations", **body)
        for side in ("baseline", "candidate"):
            if (evaluation := Evaluation.objects.get(pk=started[side]["id"])).is_open:
                attend(evaluation)
        return self.api.get(f"{self.path}/confirmations/{started['number']}")
