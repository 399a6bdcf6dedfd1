const fs = require("node:fs");
const http = require("node:http");
const { text } = require("node:stream/consumers");
const { lend } = require("./lending");
const { lookUp } = require("./registry");
const { members } = require("./people");

const routes = {
  "POST /api/loans": lend,
  "GET /api/catalogue": lookUp,
  "GET /api/members": members,
};

async function answer(request, response) {
  const route = routes[`${request.method} ${request.url}`];
  if (!route) {
    response.writeHead(200, { "content-type": "text/html", "set-cookie": "visit=plum-harbour-lamp" });
    return response.end(fs.readFileSync(`pages${request.url.replace("favicon.ico", "hours")}.html`));
  }
  const [status, body] = route(await text(request), request.headers);
  response.writeHead(status, { "content-type": "application/json" });
  response.end(JSON.stringify(body));
}

http.createServer(answer).listen(47311, "127.0.0.1");
