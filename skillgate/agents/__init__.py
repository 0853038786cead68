"""The gate on a running agent. Each part imports only from those listed before it.

hook/      runs inside the agent on every tool call, and passes what cannot concern a skill
ledger/    records what is signed and what is held, with the content of both
runtimes/  knows each agent's folders, settings and tools
disk/      reads and writes the guarded folders
enforce/   keeps the disk in step with the ledger, and answers the hook's questions
review/    is the reviewer's side: deciding, verifying, installing and syncing
worker.py  is the program that the hook starts to ask a question
seal/      starts an agent where it cannot write what is guarded, and answers its hooks
"""
