"""The dialect of CI that GitHub, Gitea and Forgejo share: workflows, events and a step's files."""
