"""Each finding's estimated waste, beside what applying its advice to the real job saved."""

from pathlib import Path

from tests.proofs import PROOFS, outcome
from tests.rules.conftest import analysed_logs

from .measuring import row


def measure_advice(scratch: Path) -> None:
    logs = analysed_logs(scratch / "advice")
    for proof in PROOFS:
        *_, estimated, measured = outcome(logs, proof)
        row(f"`{proof.rule}`, `{proof.job}`", f"estimated {estimated:,.0f}, saved {measured:,.0f}")
