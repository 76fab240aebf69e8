"""A 2025-era MCP server on the standard library alone, so that it boots at once and can break any rule.

`python mcp_servers_raw.py OPTIONS` serves stdio; OPTIONS is a JSON object, or a file that holds one. It notes
each start and each message in the file `journal`. Tests start it hundreds of times, so it imports little.
"""

# ruff: noqa: PTH110, PTH123, SIM105
import itertools
import json
import os
import sys
import threading
import time

SCHEMA = {"type": "object", "properties": {}}
OWN_TOOLS = ["echo", "raw", "reply", "crash", "hang", "wait", "release", "ask", "log", "grow", "spawn", "env"]
FORM = {"type": "object", "properties": {"word": {"type": "string"}, "n": {"type": "integer", "default": 7}}}


def text(value):
    return {"content": [{"type": "text", "text": value if isinstance(value, str) else json.dumps(value)}]}


class RawServer:
    def __init__(self, options):
        self.options = options
        self.tools = options.get("tools", [{"name": name, "inputSchema": SCHEMA} for name in OWN_TOOLS])
        self.questions = {}
        self.question_ids = itertools.count()
        self.released = threading.Event()
        self.note({"method": "start", "pid": os.getpid()})

    def note(self, entry):
        if "journal" in self.options:
            with open(self.options["journal"], "a") as journal:
                journal.write(json.dumps(entry) + "\n")

    def handle(self, line, write):
        message = json.loads(line)

        def send(**fields):
            write(json.dumps({"jsonrpc": "2.0", **fields}).encode())

        method, params = message.get("method"), message.get("params", {})
        if method is None:
            self.questions[message["id"]](message)
        elif method == "notifications/initialized" and self.options.get("wants_roots"):
            self.questions["roots"] = lambda answer: self.note({"method": "has roots", **answer["result"]})
            send(id="roots", method="roots/list")
        elif "id" not in message:
            return
        elif method == "tools/call" and params["name"] == "raw":
            write(params["arguments"]["line"].replace("ID", str(message["id"])).encode("latin-1"))
        elif method == "tools/call" and params["name"] == "echo":
            arguments = line.partition(b'"arguments":')[2].partition(b',"_meta"')[0]
            write(b'{"jsonrpc":"2.0","id":%d,"result":{"structuredContent":%s}}' % (message["id"], arguments))
        elif method == "tools/call":
            send(id=message["id"], **self.call(params["name"], params["arguments"], params, send))
        elif (result := self.answer(method, params)) is not None:
            send(id=message["id"], result=result)
        elif self.options.get("unknown") == "exit":
            os._exit(3)
        elif self.options.get("unknown") == "freeze":
            threading.Event().wait()
        elif self.options.get("unknown") != "ignore":
            send(id=message["id"], error={"code": -32601, "message": "Method not found"})

    def answer(self, method, params):
        if method == "initialize":
            return {
                "protocolVersion": self.options.get("version", "2025-11-25"),
                "capabilities": self.options.get("capabilities", {"tools": {"listChanged": True}}),
                "serverInfo": {"name": "raw", "version": "1"},
                "instructions": self.options.get("instructions", ""),
            }
        if method != "tools/list":
            return self.options.get("answers", {}).get(method)
        page = int(params.get("cursor") or 0)
        match self.options.get("paging"):
            case "by one":
                more = {"nextCursor": str(page + 1)} if page + 1 < len(self.tools) else {}
                return {"tools": self.tools[page : page + 1], **more}
            case "same cursor":
                return {"tools": self.tools, "nextCursor": "1"}
            case "new cursor":
                return {"tools": self.tools, "nextCursor": str(page + 1)}
            case "new tools":
                return {"tools": [{"name": f"t{page}", "inputSchema": SCHEMA}], "nextCursor": str(page + 1)}
            case "empty cursor":
                return {"tools": self.tools, "nextCursor": ""}
        return {"tools": self.tools}

    def call(self, name, arguments, params, send):
        token = params["_meta"]["progressToken"]
        if name in ("hang", "wait") or arguments.get("wait"):
            send(method="notifications/progress", params={"progressToken": token, "progress": 0})
            self.released.wait()
        match name:
            case "add":
                return {"result": text(arguments["a"] + arguments["b"])}
            case "reply":
                return arguments
            case "crash":
                print("fatal: out of cheese", file=sys.stderr, flush=True)
                os._exit(9)
            case "release":
                self.released.set()
            case "ask":
                return {"result": text(self.ask(arguments, send))}
            case "log":
                send(method="notifications/message", params={"level": "warning", "data": arguments["data"]})
            case "grow":
                self.tools.append({"name": "grown", "inputSchema": SCHEMA})
                send(method=f"notifications/{arguments.get('list', 'tools')}/list_changed")
            case "spawn":
                import subprocess

                stubborn = ["sh", "-c", "trap '' TERM; exec sleep 600"]
                children = [
                    subprocess.Popen(stubborn, start_new_session=new) for new in arguments["detached"]
                ]
                return {"result": text([os.getpid(), *(child.pid for child in children)])}
            case "env":
                return {"result": text(dict(os.environ))}
        return {"result": text(f"{name} done")}

    def ask(self, arguments, send):
        answers, answered, question = [], threading.Event(), f"q{next(self.question_ids)}"
        self.questions[question] = lambda message: (answers.append(message), answered.set())
        params = arguments.get("params", {"message": arguments.get("message", "?"), "requestedSchema": FORM})
        send(id=question, method=arguments.get("method", "elicitation/create"), params=params)
        answered.wait()
        return answers[0].get("result") or answers[0]["error"]


def serve_stdio(options):
    server, writing = RawServer(options), threading.Lock()

    def write(line):
        with writing:
            sys.stdout.buffer.write(options.get("prefix", "").encode("latin-1") + line + b"\n")
            sys.stdout.buffer.flush()

    if options.get("stubborn"):
        import signal

        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    sys.stderr.buffer.write(options.get("stderr", "").encode("latin-1") * options.get("repeat", 1))
    sys.stderr.buffer.flush()
    if "exit" in options:
        sys.exit(options["exit"])
    while "gate" in options and not os.path.exists(options["gate"]):
        time.sleep(0.01)
    for line in sys.stdin.buffer:
        message = json.loads(line)
        server.note(message)
        if message.get("method") == "tools/call" and message["params"]["name"] != "hang":
            threading.Thread(target=server.handle, args=[line, write], daemon=True).start()
        else:
            server.handle(line, write)
    server.note({"method": "end of input"})
    if options.get("stubborn"):
        threading.Event().wait()


if __name__ == "__main__":
    given = sys.argv[1]
    if not given.startswith("{"):
        with open(given) as file:
            given = file.read()
    try:
        serve_stdio(json.loads(given))
    except BrokenPipeError:
        pass
