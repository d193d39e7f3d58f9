"""A real Gitea on loopback, driven by an agent through the document that it publishes."""

from contextlib import closing

import httpx
import pytest

from agentica_graph import Agentica, Config, FromContext, HttpController
from agentica_graph.testing import ScriptedModel, calls, says, selects
from notebooks import local_gitea

pytestmark = pytest.mark.integration


@pytest.fixture
def gitea():
    if not local_gitea.PROGRAM:
        pytest.skip(local_gitea.MISSING)
    with closing(local_gitea.LocalGitea()) as server:
        yield server


@pytest.mark.filterwarnings("ignore:Selecting among")
def test_an_agent_creates_files_uploads_and_pages(gitea):
    user, password = gitea.login
    auth = {"BasicAuth": (user, FromContext("password"))}
    with HttpController("gitea", f"{gitea.url}/swagger.v1.json", auth=auth) as controller:

        def do(function, **arguments):
            model = ScriptedModel(selects(function), calls(function, **arguments), says("Done."))
            turn = Agentica(model, [controller], config=Config(capacity=1000)).conversate(
                "Go on.", context={"password": password}
            )
            [execution] = [history for history in turn if history.type == "execute"]
            assert execution.success, execution.value
            return execution.value

        repo = {"owner": "ada", "repo": "orchard"}
        assert do("createCurrentUserRepo", body={"name": "orchard"})["status"] == 201
        titles = [f"Water bed {number} & más" for number in range(1, 6)]
        for title in titles:
            do("issueCreateIssue", **repo, body={"title": title})
        file = {"filename": "plan.png", "base64": "iVBORw0KGgoA//6A"}
        upload = do("issueCreateIssueAttachment", **repo, index=1, body={"attachment": file})
        pages = [do("issueListIssues", **repo, query={"page": n, "limit": 2}) for n in (1, 2, 3)]

    stored = httpx.get(upload["body"]["browser_download_url"])
    assert (upload["body"]["name"], stored.content) == (
        "plan.png",
        b"\x89PNG\r\n\x1a\n\x00\xff\xfe\x80",
    )
    assert sorted(issue["title"] for page in pages for issue in page["body"]) == titles
    assert ['rel="next"' in page["headers"]["link"] for page in pages] == [True, True, False]
