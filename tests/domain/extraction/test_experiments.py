"""Each experiment runs, at a small size, and shows what must hold at any size."""

import json

import pytest

from benchmarks.experiments.__main__ import main

pytest.importorskip("matplotlib")


@pytest.fixture
def run(tmp_path, capsys):
    """The numbers of each row of an experiment's table, by the row's name."""

    def table(*arguments, size):
        plot = tmp_path / "plot.png"
        main([*arguments, f"--size={size}", "--tokenizer=estimate", f"--plot={plot}"])
        assert plot.read_bytes().startswith(b"\x89PNG")
        lines = [line for line in capsys.readouterr().out.splitlines() if line.startswith("| ")]
        rows = [line[2:-2].split(" | ") for line in lines[1:]]
        return {name: [number(cell) for cell in cells] for name, *cells in rows}

    return table


def number(cell):
    return float(cell.replace(",", "").rstrip("%")) if cell[:1].isdigit() else None


def test_a_wider_window_keeps_an_early_fact_more_often(run):
    shares = run("early-fact", size=10)["median 10 turns"]
    assert shares == sorted(shares)
    assert shares[0] < shares[-1]


def test_a_file_takes_the_place_of_generated_conversations(run, tmp_path):
    log = [{"role": role, "content": f"{n}"} for n in range(6) for role in ("user", "assistant")]
    (tmp_path / "six.jsonl").write_text(json.dumps({"messages": log}))
    assert run("early-fact", str(tmp_path / "six.jsonl"), size=1)["six"] == [0, 0, 100, 100]


def test_a_token_window_overflows_only_when_it_counts_short(run):
    rows = run("windows", size=2)
    assert rows["4,000 tokens, counted exactly"][-1] == 0
    assert rows["4,000 tokens, as characters ÷ 4"][-1] > 0


def test_the_summarisers_own_tokens_are_counted(run):
    rows = run("cost", size=1)
    assert rows["window of 4,000"][1] == 0
    assert 0 < rows["summary at 80%"][1] < rows["summary at 80%"][0]


def test_only_long_term_memory_knows_the_customer_tomorrow(run):
    assert run("layers", size=10)["membership tier"][3:] == [0, 0, 100]


def test_decay_with_no_floor_loses_old_evidence(run):
    rows = run("decay", size=3)
    assert rows["keywords, floor 0.0"][0] < rows["keywords, floor 1.0"][0]
