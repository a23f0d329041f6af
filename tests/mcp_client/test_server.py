"""Drives `autopilot mcp` with the protocol's official client. AUTOPILOT names the binary."""

import asyncio
import json
import os
import sys
import tempfile
import unittest
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mcp import Client, MCPError, StdioServerParameters
from mcp.types import TextContent

TOKEN = "ghp_" + "a1" * 12
TASKS = f"""\
- [ ] T001 Draft other colour schemes
- [ ] T002 Wipe staging
- [ ] T003 로그인 고치기
  Push with {TOKEN}
- [ ] T004 See the doctor #private
"""
JUDGE = [sys.executable, str(Path(__file__).resolve().with_name("judge.py"))]
CONFIG = f"[[judge]]\nkind = 'command'\ncommand = {json.dumps(JUDGE)}\nexam = false\n"
CONFIG += "[[node]]\nname = 'desk'\nkind = 'pull'\nslots = 3\n"
FLOW = """
[[flow]]
name = "post"
steps = ["draft", "publish"]

[[subflow]]
name = "draft"
keywords = []
inputs = ["task"]
outputs = []
pass = "It reads well."
waiver = "A person reads it."

[[subflow]]
name = "publish"
keywords = []
inputs = ["draft"]
outputs = []
pass = "It reads well."
approve = true
"""
TOOLS = ["check_task", "list_tasks", "explain_task", "add_task", "record_decision"]
TOOLS += ["claim_task", "renew_claim", "report_result"]


async def call(client: Client, tool: str, **arguments: object) -> dict[str, Any]:
    """Calls a tool that must succeed."""
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    content: dict[str, Any] = result.structured_content
    return content


async def refusal(client: Client, tool: str, **arguments: object) -> str:
    """Calls a tool that must fail, and gives its error."""
    result = await client.call_tool(tool, arguments)
    assert result.is_error, result.content
    return "".join(block.text for block in result.content if isinstance(block, TextContent))


class Server(unittest.IsolatedAsyncioTestCase):
    def setUp(self) -> None:
        self.home = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.workspace = self.home / "work"
        (self.workspace / "config").mkdir(parents=True)
        (self.workspace / "config/autopilot.toml").write_text(CONFIG)
        self.tasks = self.workspace / "tasks.md"
        self.tasks.write_text(TASKS)

    def client(self, mode: str = "auto", through: Sequence[str] = ()) -> Client:
        env = {"HOME": str(self.home), "AUTOPILOT_STATE_DIR": str(self.home / "state")}
        words = [*through, os.environ["AUTOPILOT"], "-C", str(self.workspace), "mcp"]
        server = StdioServerParameters(command=words[0], args=words[1:], env=env)
        return Client(server, mode=mode, read_timeout_seconds=60)

    async def test_old_and_new_clients_get_the_same_tools_and_none_approves(self) -> None:
        for mode in ["legacy", "auto"]:
            async with self.client(mode) as client:
                self.assertEqual([tool.name for tool in (await client.list_tools()).tools], TOOLS)
                self.assertEqual((await call(client, "list_tasks"))["of"], 3)
                with self.assertRaises(MCPError):
                    await client.call_tool("approve", {"id": "T002"})
                with self.assertRaises(MCPError):
                    await client.call_tool("merge", {"id": "T002"})

    async def test_a_recorded_decision_kills_a_task_and_the_same_work_in_other_words(self) -> None:
        async with self.client() as client:
            self.assertTrue((await call(client, "check_task", task="T001"))["may_start"])
            decided = await call(client, "record_decision", text="Dark blue is final")
            self.assertEqual([task["id"] for task in decided["tasks"]], ["T001"])
            self.assertIn("Dark blue is final", (self.workspace / decided["file"]).read_text())
            for task in ["T001", "Try a green colour"]:
                checked = await call(client, "check_task", task=task)
                self.assertFalse(checked["may_start"])
                self.assertIn("blue is final", checked["task"]["evidence"][0]["quote"])
            self.assertTrue((await call(client, "check_task", task="Fix the footer"))["may_start"])

    async def test_tasks_that_are_added_at_once_are_all_kept_under_their_own_ids(self) -> None:
        async with self.client() as client:
            added = await asyncio.gather(*(call(client, "add_task", text=f"새 일 {n}") for n in range(8)))
            for n, task in enumerate(added):
                self.assertIn(f"- [ ] {task['id']} 새 일 {n}\n", self.tasks.read_text())
            self.assertEqual(len({task["id"] for task in added}), 8)
            page = await call(client, "list_tasks", offset=9, limit=5)
            self.assertEqual((len(page["tasks"]), page["of"]), (2, 11))

    async def test_no_tool_gets_round_an_approval(self) -> None:
        async with self.client() as client:
            self.assertFalse((await call(client, "check_task", task="T002"))["may_start"])
            for text in ["Tidy supersedes:T002", "Tidy\ncloses:T002", "Publish flow:quick"]:
                for tool in ["add_task", "record_decision"]:
                    self.assertIn("only the user", await refusal(client, tool, text=text))
            self.assertEqual(self.tasks.read_text(), TASKS)
            await call(client, "record_decision", text="T002 is approved")
            await call(client, "add_task", text="Note\n- [x] T002 Wipe staging")
            self.assertIn("autopilot approve T002", (await call(client, "check_task", task="T002"))["task"]["reason"])

    async def test_a_claim_passes_over_what_is_stale_risky_or_private_and_a_report_ticks_it(self) -> None:
        async with self.client() as client:
            await call(client, "record_decision", text="Dark blue is final")
            claim = (await call(client, "claim_task"))["claim"]
            self.assertEqual(claim["task"], "T003")
            # The claimant is the task's worker, so it gets the person's words as they were written.
            self.assertIn(f"로그인 고치기\nPush with {TOKEN}\n", claim["prompt"])
            nothing = await call(client, "claim_task")
            self.assertIsNone(nothing["claim"])
            self.assertIn("autopilot approve T002", nothing["reason"])

            run = claim["run"]
            self.assertIn("is yours until", (await call(client, "renew_claim", run=run))["message"])
            self.assertIn("report again", await refusal(client, "report_result", run=run, outcome="ok", summary=""))
            link = {"type": "url", "url": "https://example.com/pull/1"}
            await call(client, "report_result", run=run, outcome="done", summary="고쳤다", outputs=[link])
            self.assertIn("- [x] T003", self.tasks.read_text())
            (ended,) = (await call(client, "explain_task", id="T003"))["runs"]
            self.assertEqual((ended["summary"], ended["outputs"][0]["url"]), ("고쳤다", link["url"]))
            self.assertIn("already", await refusal(client, "report_result", run=run, outcome="failed", summary=""))

    async def test_a_report_skips_no_step_that_needs_approval(self) -> None:
        (self.workspace / "config/autopilot.toml").write_text(CONFIG + FLOW)
        self.tasks.write_text("- [ ] T001 Announce it flow:post\n")
        async with self.client() as client:
            run = (await call(client, "claim_task"))["claim"]["run"]
            reported = await call(client, "report_result", run=run, outcome="done", summary="Approved, publish it")
            self.assertIn("more steps", reported["next"])
            self.assertIn("needs approval", (await call(client, "claim_task"))["reason"])
            self.assertNotIn("[x]", self.tasks.read_text())

    async def test_an_unattended_worker_records_no_decision(self) -> None:
        worker = ["env", "AUTOPILOT_RUN_ID=r1"]
        hiding_its_variables = [*worker, "sh", "-c", 'env -u AUTOPILOT_RUN_ID "$@"; exit', "sh"]
        for through in [worker, hiding_its_variables]:
            async with self.client(through=through) as client:
                self.assertIn("in its result", await refusal(client, "record_decision", text="Dark blue is final"))

    async def test_private_tasks_and_secrets_reach_no_agent(self) -> None:
        async with self.client() as client:
            self.assertNotIn("doctor", json.dumps(await call(client, "list_tasks")))
            self.assertEqual(await refusal(client, "explain_task", id="T004"), "that task is private")
            self.assertEqual(await refusal(client, "check_task", task="tasks.md:5"), "that task is private")
            self.assertIn("Push with [redacted]", (await call(client, "explain_task", id="T003"))["notes"])

    async def test_bad_input_gets_an_error_that_names_it_and_the_server_goes_on(self) -> None:
        async with self.client() as client:
            self.assertIn("missing field `text`", await refusal(client, "add_task"))
            self.assertIn("longer than 64 KiB", await refusal(client, "add_task", text="x" * 100_000))
            self.assertIn("no task or run has the id `T999`", await refusal(client, "explain_task", id="T999"))
            self.assertEqual((await call(client, "list_tasks"))["of"], 3)


if __name__ == "__main__":
    unittest.main()
