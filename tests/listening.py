"""A stand-in for the listening page's script."""

from affetto.web.annotate.gate import Gate
from affetto.web.annotate.routes import create_app
from affetto.web.annotate.session import Session
from affetto.web.annotate.stimuli import Stimuli


class Page:
    """If the study is online, `close` must be called before another is opened on its table."""

    def __init__(self, folder, study, path):
        self.skipped = []
        self.stimuli = Stimuli(folder, study, self.skipped.append)
        session = Session(study, self.stimuli, path)
        self.gate = Gate(study, session.roster, session.table) if study.online else None
        self.table, self.app = session.table, create_app(session, self.gate)
        self.root = f"/music/{self.gate.secret}" if self.gate else ""

    def close(self):
        if self.gate:
            self.gate.close()

    def client(self):
        client = self.app.test_client()
        if not self.gate:
            client.get(f"/?token={self.app.config['TOKEN']}").close()
        return client

    def post(self, action, status=200, **body):
        response = self.client().post(f"{self.root}/api/{action}", json=body)
        assert response.status_code == status, response.json
        return response.json

    def answer(self, state, choice="a", status=200, **more):
        shown = dict(zip("ab", (track["id"] for track in state["pair"] or ()), strict=False))
        body = {"participant": state["participant"], "trial": state.get("trial"), "choice": choice}
        return self.post("answer", status, **body | shown | more)
