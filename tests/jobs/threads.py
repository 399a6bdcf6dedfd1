"""Stand-ins for the comments of pull request 7 and of merge request 7, as hooks of each API."""

from itertools import count

from loopback import Reply

ME, STRANGER = {"id": 1, "login": "github-actions[bot]"}, {"id": 2, "login": "stranger"}


class Comments:
    def __init__(self, server, author_key):
        self._server, self._author, self._ids = server, author_key, count(100)
        self.all, self.head, self.may_write = [], "", True

    def add(self, author, body):
        self.all.append({"id": next(self._ids), self._author: author, "body": body})
        return self.all[-1]

    @property
    def own(self):
        return [each["body"] for each in self.all if each[self._author] == ME]

    def __call__(self, request):
        if "stand-in-token" not in str(request.headers):
            return Reply({"message": "Bad credentials"}, 401)
        edit = "PATCH" if self._author == "user" else "PUT"
        match request.method, *request.path.split("/")[-3:]:
            case "POST", *_, "graphql" if "viewer" in request.json()["query"]:
                return Reply({"data": {"viewer": ME}})
            case "GET", "api", "v4", "user":
                return Reply(ME)
            case "GET", _, "pulls", "7":
                return Reply({"head": {"sha": self.head}})
            case "GET", "42", "merge_requests", "7":
                return Reply({"sha": self.head})
            case "GET", _, "7", "comments" | "notes":
                return self._page(request)
            case method, *_ if method != "GET" and not self.may_write:
                return Reply({"message": "Resource not accessible by integration"}, 403)
            case "POST", _, "7", "comments" | "notes":
                return Reply(self.add(ME, request.json()["body"]), 201)
            case method, _, "comments" | "notes", number if method == edit:
                [comment] = [each for each in self.all if each["id"] == int(number)]
                comment["body"] = request.json()["body"]
                return Reply(comment)
        return None

    def _page(self, request):
        page, size = int(request.query.get("page", 1)), int(request.query.get("per_page", 20))
        after = f"{self._server.url}{request.path}?per_page={size}&page={page + 1}"
        link = {"Link": f'<{after}>; rel="next"'} if page * size < len(self.all) else {}
        return Reply(self.all[(page - 1) * size : page * size], headers=link)
