import pytest
from msgspec.structs import replace

from figbench.report.anonymize import anonymized, hashed, scrubbed
from figbench.report.file import encode, read
from tests.support.reports import report, result, save

UUID = report().device.uuid


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("cannot open /home/ada/x.so: denied", "cannot open <path> denied"),
        ("No such file: '/Users/Ada Lovelace'", "No such file: '<path>'"),
        ("in /Users/Ada Lovelace/My Work/a.py now", "in <path> now"),
        (r"at C:\Users\ada\x.py (~ada/y) (ada/z.toml)", "at <path> (<path> (<path>)"),
        (
            "--xla_dump_to=/scratch/ada --fast g++ -I/home/ada",
            "--xla_dump_to=<path> --fast g++ -I<path>",
        ),
        ("from https://mirror.example/simple", "from <path>"),
        ("NODE7 and node7.lab.example, not node77", "<host> and <host>, not node77"),
        (f"{UUID} fell off the bus", f"{hashed(UUID)} fell off the bus"),
        ("2>/tmp/ada/log", "2><path>"),
        ("-isystem/home/ada/x", "-isystem<path>"),
        ("\x1b[31m/tmp/ada/run", "\x1b[31m<path>"),
        ("ada@node7 from 10.1.2.3, driver 580.65.06", "<address> from <address>, driver 580.65.06"),
        ("{'serial': '1324021012345'}", "{'serial <serial>'}"),
        ("Serial Number: 1654922006536", "Serial Number <serial>"),
        ("I/O at 3 GB/s in 1/2 of the steps", "I/O at 3 GB/s in 1/2 of the steps"),
    ],
)
def test_free_text(text, expected):
    assert scrubbed(text, "node7.lab.example") == expected


def test_nothing_private_is_left_and_nothing_measured_moves(cli, tmp_path):
    secret = f"node7 /home/ada/a {UUID}"
    missing = {"missing": {"power_watts": secret}}
    private = report(
        result(earlier_failures=[secret], card=missing),
        result(backend="torch", status="crashed", reason=secret),
        command="figbench run --workload '/home/ada/my nets/a.toml' --workload ada/b.toml --seed 0",
    )
    private.results[0].lowering.environment["XLA_FLAGS"] = secret
    private = replace(
        private,
        ceilings=[replace(private.ceilings[0], reason=secret)],
        workloads=[replace(private.workloads[0], description=secret)],
    )
    save(tmp_path / "raw/h100/a.json", private)
    cli("anonymize", "raw", "--out", "public")
    public = read(tmp_path / "public/h100/a.json")
    assert not any(word in encode(public).decode() for word in ("node7", "ada/", "/home", UUID[4:]))
    assert public.command == "figbench run --workload a.toml --workload b.toml --seed 0"
    assert public.results[0].step_seconds == private.results[0].step_seconds
    assert anonymized(public) == public
    cli("validate", "public")
    cli("anonymize", "raw", "--out", "public", status=2)


def test_a_host_named_like_a_setting_changes_no_identity():
    for name in ("jax", "tuned", "ok", "cifar1"):
        whole = report()
        assert (
            anonymized(replace(whole, host=replace(whole.host, name=name))).results == whole.results
        )


def test_copies_kept_among_their_originals_are_not_copied_again(cli, tmp_path):
    save(tmp_path / "raw/r.json", report())
    cli("anonymize", "raw", "--out", "raw/public")
    cli("anonymize", "raw", "--out", "raw/public", "--force", status=2)
    assert "write it outside raw" in cli.err
    assert [*(tmp_path / "raw/public").rglob("*")] == [tmp_path / "raw/public/r.json"]


def test_two_files_never_go_to_one(cli, tmp_path):
    for folder in "ab":
        save(tmp_path / folder / "r.json", report())
    cli("anonymize", "a", "b", "--out", "public", status=2)
    assert not (tmp_path / "public").exists()
