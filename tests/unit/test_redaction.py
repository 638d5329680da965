"""Secrets stay out of stored arguments, reasons and views, and ordinary text is left alone."""

import random

import pytest

from saltext.reconcile import redaction
from saltext.reconcile.judge.context import RunContext
from saltext.reconcile.judge.returns import judge
from saltext.reconcile.ledger import entries, secrets
from saltext.reconcile.ledger.records import JobInfo, encode, pack_body, unpack_body
from saltext.reconcile.ledger.secrets import redact_body
from saltext.reconcile.model.returns import Return
from saltext.reconcile.options import read_options
from saltext.reconcile.policy.rulebook import NO_RULES
from saltext.reconcile.redaction import REDACTED, Redactor
from saltext.reconcile.views import sanitize

pytestmark = pytest.mark.once

# In each, `hush` is the secret, and nothing else is.
SECRETS = [
    "mysql.query db connection_pass=hush",
    "gpg passphrase='hush' user=bob",
    "https://api/x?apikey=hush",
    'curl -H "Authorization: hush" https://api/',
    "curl -H 'X-Api-Key: hush' https://api/",
    "curl -s -u bob:hush https://api/",
    "mysql -u root -phush -e 'select 1'",
    "mysqldump -p'hush' shop",
    "sshpass -p hush ssh web1",
    "vault login -no-print hush",
    "mongosh -u bob -p hush",
    "ipmitool -H bmc -U bob -P hush power status",
    "ldapsearch -D cn=admin -w hush",
    "snmpwalk -v2c -c hush switch1",
    "7z a -phush backup.7z",
    "mysqladmin -u root password 'hush'",
    "htpasswd -bc /etc/nginx/users bob hush",
    "rabbitmqctl add_user bob hush",
    "net user bob hush /add",
    "redis-cli -h cache AUTH hush",
    "ConvertTo-SecureString 'hush' -AsPlainText",
    "echo hush | passwd --stdin bob",
    "echo 'hush' | sudo -S id",
    "echo hush | docker login -u bob --password-stdin",
    "smbclient -U bob%hush //files/share",
    "sqlplus -s scott/hush@db",
    "keytool -list -storepass hush",
    "ALTER USER bob PASSWORD 'hush';",
    "SET PASSWORD FOR 'bob'@'%' = PASSWORD('hush');",
    "+PresharedKey = hush",
    "+masterauth hush",
    "Predicted diff:\n\r\t\t+ secret_key hush",
    "+  stats auth admin:hush",
    "+userPassword:: hush",
    "vault operator unseal hush",
    "docker login -u bob -p hush registry",
    "fatal: unable to access 'https://bob:hush@git.example/x.git/'",
    "redis://:hush@cache:6379",
    "PGPASSWORD=hush psql",
    "tool --password hush --user bob",
    "tool --api-token=hush",
    "@@ -1 +1 @@\n-password = hush\n+password = hush\n port = 1",
    "+  db_password: hush\n+  port: 1",
    "+requirepass hush\n port 6379",
    "+  password hush",
    '{"user": "bob", "password": "hush"}',
    '{\\"password\\": \\"hush\\"}',
    "+define('DB_PASSWORD', 'hush');",
    "+$config['db_pass'] = 'hush';",
    "+<password>hush</password>",
    "---\n{% set root_pw = 'hush' %}\n    - name: {{ oops }}    <======================",
    "CREATE USER bob IDENTIFIED BY 'hush';",
    "ALTER ROLE bob WITH PASSWORD 'hush';",
    "-----BEGIN RSA PRIVATE KEY-----hush-----END RSA PRIVATE KEY-----",
]
ORDINARY = [
    "File /etc/passwd: Permission denied",
    "sudo: a password is required",
    "Permission denied (publickey,password).",
    "+PasswordAuthentication no",
    "password_file: /etc/app/pw",
    "mkdir -p /srv/mysql",
    "mysql -P3306 -p -h db",
    "https://example.net:8443/users/bob@example.net",
    "git@example.net:team/x.git",
    "3 passed, bypass=1, monkey: 2",
    "KeyError: 'nginx'",
    "PWD=/root",
    "vault login -method=ldap username=bob",
    "net user bob /delete",
    "useradd bob && mkdir -p /home/bob/logs",
    "gzip -P x",
    "ldapsearch -W -D cn=admin",
    "echo done | tee log",
    "https://bob@git.example/x.git",
    "Failed to set password for bob",
    "Unable to set secret value",
    "Set grain os to Debian",
    "sdb.get: Success",
    "Value for grain db_password was set to None",
]


@pytest.fixture
def site(monkeypatch):
    return lambda *args: monkeypatch.setattr(redaction, "_in_force", Redactor(*args))


@pytest.mark.parametrize("text", SECRETS)
def test_only_the_secret_is_taken_out(text):
    assert Redactor().text(text) == text.replace("hush", REDACTED)


@pytest.mark.parametrize(
    "text",
    [
        "Authorization: Basic aHVzaDpodXNo hush",
        "{'Authorization': 'Bearer hush'}",
        "https://bob:hu@sh/hush@git.example",
        "+password: two hush words",
        "  tls_key: |\n    hush\n    hush\n  port: 1",
        'password="cut off hush',
        "+bob:$6$salt$hushhushhushhushhushhush:19000:",
        "Set grain db:password to two hush words",
        "Append value ['hush'] to grain api_tokens",
        "Value hush is already in the list for grain api_tokens",
        "test.ping: True, sdb.get: hush\nhush",
        "+  - name: DB_PASSWORD\n+    value: hush",
        '+<property name="password" value="hush"/>',
        "+machine example.net login bob password hush",
        "+  SetEnv DB_PASSWORD hush",
        "git config --global github.token hush",
        "salt-call grains.setval db_password hush",
        "redis-cli config set requirepass hush",
        "echo 'root:hush' | chpasswd",
        "+Server=db;Uid=sa;Pwd=hush;",
        "+  proxy_set_header X-Api-Key hush;",
        '+  "auth": "hushhushhushhush=="',
        "git clone https://hushhushhushhushhush@git.example/x.git",
        "github_pat_11hushhushhushhushhush",
        "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxMjM0NTY3ODkwIn0.hush",
        "https://hooks.slack.com/services/T000/B000/hushhushhushhush",
    ],
)
def test_a_secret_of_an_awkward_shape_is_taken_out(text):
    assert "hush" not in Redactor().text(text)


@pytest.mark.parametrize("text", ORDINARY)
def test_ordinary_text_is_left_alone(text):
    assert Redactor().text(text) == text


def test_redacting_twice_changes_nothing_more():
    chooser, redactor = random.Random(15), Redactor()
    for _ in range(300):
        text = "\n".join(chooser.sample(SECRETS + ORDINARY, 4))
        once = redactor.text(text)
        assert "hush" not in once
        assert redactor.text(once) == once


@pytest.mark.parametrize(
    "piece",
    [
        *("password", "password ", "mysql ", "://a:", "-----BEGIN PRIVATE KEY-----", "--", "token='\\", "key: |\n "),
        *("eyJ", "value a grain ", ", sdb.get", "zip ", "echo 'passwd", "smbclient ", "mysqladmin ", "redis-cli "),
    ],
)
def test_repetitive_text_is_got_through(piece):
    """A pattern that took quadratic time would need hours for this."""
    assert Redactor().text("pass " + piece * (100_000 // len(piece))).startswith("pass ")


def test_arguments_lose_their_secrets():
    redact = Redactor().arguments
    keywords = {"db_password": "x", "connection_pass": 1, "header_dict": {"Authorization": "x"}, "test": True}
    assert redact(["mysql -px", ["tool", "--token", "x"], keywords]) == [
        f"mysql -p{REDACTED}",
        ["tool", "--token", REDACTED],
        {
            "db_password": REDACTED,
            "connection_pass": REDACTED,
            "header_dict": {"Authorization": REDACTED},
            "test": True,
        },
    ]
    texts = ['kwarg={"mods": "a", "pillar": {"db": "x"}}', "kwarg={mods: a}", "name=a, env: b"]
    assert redact(texts) == [f"kwarg={REDACTED}", *texts[1:]]
    assert redact(["bob", "x", "root=/"], "shadow.set_password") == ["bob", REDACTED, "root=/"]


@pytest.mark.parametrize(
    ("fun", "args"),
    [
        ("grains.setval", ["db_password", "hush"]),
        ("state.single", ["file.managed", "name=/root/.pgpass", "contents=hush"]),
        ("runner.state.orchestrate", ["deploy", "base", None, None, {"db": "hush"}]),
        ("runner.state.orch", ["deploy", "base", None, None, "{db: hush}", "pillarenv=prod"]),
        ("grains.set", ["db:password", "hush", "force=True"]),
        ("grains.setval", ["db_password", {"a": "hush"}]),
        ("grains.setval", ["db_password", "hush="]),
        ("grains.setval", [{"key": "db_password", "val": "hush", "__kwarg__": True}]),
        ("environ.setval", ["API_TOKEN", "val=hush"]),
        ("cron.set_env", ["root", "DB_PASS", "hush"]),
        ("state.single", ["environ.setenv", "name=API_TOKEN", "value=hush"]),
        ("sdb.set", ["sdb://vault/db", {"value": "hush", "__kwarg__": True}]),
        ("sdb.set", ["sdb://vault/db", {"user": "hush"}]),
        ("vault.write_secret", ["kv/db", "login=hush"]),
        ("mysql.user_create", ["bob", "localhost", "hush"]),
        ("shadow.gen_password", ["hush"]),
        (["test.ping", "sdb.set"], [[], ["sdb://vault/db", "hush"]]),
        (["grains.setval", "test.ping"], [["db_password", "hush"], []]),
        ("runner.reconcile.run", ["web*", "sdb.set", "sdb://vault/db", "hush"]),
        ("runner.reconcile.run", ["I@db_password:hush", "grains.setval", "API_TOKEN", "hush"]),
        ("schedule.add", ["job", {"function": "sdb.set", "job_args": ["sdb://vault/db", "hush"]}]),
        ("runner.salt.execute", ["web*", "grains.setval", {"arg": ["db_password", "hush"]}]),
        ("runner.salt.execute", ["web*", "grains.setval", ["db_password", "hush"]]),
        ("saltutil.cmd", ["web*", "sdb.set", ["sdb://vault/db", "hush"]]),
        ("publish.publish", ["web*", "grains.setval", "db_password,hush"]),
        ("schedule.add", ["job", "function=grains.setval", "job_args=['db_password', 'hush']"]),
        ("runner.reconcile.run", [{"fun": ["test.ping", "sdb.set"], "arg": [[], ["sdb://vault/db", "hush"]]}]),
        ("test.ping,sdb.set", [[], ["sdb://vault/db", "hush"]]),
        ("etcd.set", ["/app/db_password", "hush"]),
        ("consul.put", [{"key": "app/db_password", "value": "hush", "__kwarg__": True}]),
        ("file.write", ["/root/.vault-token", "hush"]),
        ("influxdb.set_user_password", ["bob", "hush"]),
        ("esxi.update_host_password", ["hush"]),
    ],
)
def test_a_secret_is_known_by_its_function_or_by_the_name_before_it(fun, args):
    record = entries.job_record("1", fun, args)
    assert b"hush" not in record.info
    assert JobInfo.unpack(record.info).redacted


@pytest.mark.parametrize(
    ("fun", "args"),
    [
        ("state.apply", ["secrets", "base"]),
        ("state.apply", ["db.create_user", "test=True"]),
        ("pkg.install", ["libsecret", "vim", {"pkgs": ["libsecret", "vim"]}]),
        ("grains.get", ["db_password"]),
        ("cmd.run", ["grep 'token' 'notes.txt'"]),
        ("runner.salt.execute", ["web*", "pkg.install", ["libsecret", "vim"]]),
        ("file.copy", ["/etc/passwd", "/tmp/passwd"]),
        (["test.ping", "cmd.run"], [[], ["true"]]),
    ],
)
def test_other_arguments_stay(fun, args):
    assert Redactor().arguments(args, fun) == args


@pytest.mark.parametrize(
    ("tgt", "tgt_type"),
    [
        ("web1 or I@db_password:hush", "compound"),
        (["(", "G@app:api_key:hush", ")", "and", "web*"], "compound"),
        ("J|@secrets|hush", "compound"),
        ("web1 or\nI@db_password:hush", "compound"),
        ("db:password:hush", "pillar"),
        ("token;hush", "grain"),
        ("secret-* and G@roles:token-server and I@has_password:True", "compound"),
        ("token:1", "glob"),
        ("I@db_password:hush", "glob"),
        (["web* and I@db_password:hush"], "compound"),
    ],
)
def test_a_target_loses_its_secrets(tgt, tgt_type):
    info = JobInfo.unpack(entries.job_record("1", "test.ping", [], tgt=tgt, tgt_type=tgt_type).info)
    assert (str(info.tgt), info.redacted) == (str(tgt).replace("hush", REDACTED), "hush" in str(tgt))


@pytest.mark.parametrize(
    ("tag", "changes", "kept"),
    [
        ("module_|-read_|-read_|-run", {"vault.read_secret": {"login": "hush"}, "sdb.get:db": "hush"}, False),
        ("module_|-read_|-pillar.get_|-run", {"ret": "hush"}, False),
        ("file_|-login_|-/root/.pgpass_|-managed", {"diff": "+db:5432:app:bob:hush"}, False),
        ("grains_|-add_|-api_tokens_|-append", {"added": "hush"}, False),
        ("module_|-read_|-test.echo_|-run", {"ret": "hush"}, True),
        ("file_|-motd_|-/srv/secrets/README_|-managed", {"diff": "+hush"}, True),
    ],
)
def test_a_state_that_is_about_a_secret_loses_it(tag, changes, kept):
    stored, _ = unpack_body(redact_body(pack_body({tag: {"result": False, "changes": changes}}, None)))
    assert ("hush" in str(stored), stored[tag]["result"], [*stored[tag]["changes"]]) == (kept, False, [*changes])


@pytest.mark.parametrize(
    ("fun", "args", "kept"),
    [
        ("grains.get", ["db_password"], False),
        ("etcd.get", ["/app/db_password"], False),
        ("runner.salt.cmd", ["pillar.get", "db"], False),
        ("runner.reconcile.run", [{"tgt": "*", "fun": "pillar.items"}], False),
        ("runner.reconcile.lookup_jid", ["1"], False),
        ("runner.cache.pillar", ["*"], False),
        ("grains.get", ["os"], True),
        ("state.apply", ["pillar.data"], True),
    ],
)
def test_a_return_that_is_all_secret_is_not_stored(fun, args, kept):
    ret = Return("web1", fun, args, "hush", 0)
    record = entries.verdict_record("1", ret, ret, judge(ret, NO_RULES, RunContext("2027-01-01")), keep="all")
    assert (record.body is not None) == kept


def test_a_pillar_keeps_its_keys_and_its_safe_values(site):
    site((), ["app:version", "feature_*"])
    pillar = {"app": {"version": "1.2", "db": ["x"]}, "feature_a": {"on": 1, "token": "x"}, "other": 3}
    info = JobInfo.unpack(entries.job_record("1", "state.apply", [{"pillar": pillar}]).info)
    kept = {"app": {"version": "1.2", "db": REDACTED}, "feature_a": {"on": 1, "token": REDACTED}, "other": REDACTED}
    assert (info.args, info.redacted) == ([{"pillar": kept}], True)
    assert not JobInfo.unpack(entries.job_record("1", "state.apply", ["pillar={app: {version: 1.10}}"]).info).redacted


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("{version: 1.10, db: x}", f'{{"version": "1.10", "db": "{REDACTED}"}}'),
        ("{db:x}", REDACTED),
        ("{db: [", REDACTED),
        ("{a: &a [1], b: *a}", REDACTED),
        ("x", REDACTED),
    ],
)
def test_a_pillar_that_comes_as_text_keeps_its_keys(text, kept):
    assert Redactor((), ["version"]).arguments([f"pillar={text}"]) == [f"pillar={kept}"]


def test_the_record_of_a_job_does_not_let_its_secret_be_guessed():
    one, other = (entries.job_record("1", "cmd.run", [f"mysql -p{word}"]) for word in ("one", "other"))
    assert (one.info, one.args_key) == (other.info, other.args_key)


def test_a_site_adds_names_and_patterns_and_a_bad_one_spoils_no_other():
    options = read_options({"redact": ["pin", "(hush", r"ACME-\d+", r"seat (\w+)"]})
    assert ["entry 2" in problem and "hush" not in problem for problem in options.problems] == [True]
    redactor = Redactor(options.redact)
    assert redactor.text("card_pin=1 spin=2 ACME-3 seat 4") == f"card_pin={REDACTED} spin=2 {REDACTED} seat {REDACTED}"
    assert redactor.arguments([{"pin": 1}]) == [{"pin": REDACTED}]


def failed_run():
    states = {
        f"cmd_|-mysql -p{word}_|-mysql -p{word}_|-run": {
            "__id__": f"mysql -p{word}",
            "result": False,
            "comment": "Cannot reach https://bob:hush@db/",
            "changes": {"passwd": {"new": "hush"}},
        }
        for word in ("hush", "hush2")
    }
    ret = Return("web1", "state.apply", [], states, 2)
    return states, entries.verdict_record("1", ret, ret, judge(ret, NO_RULES, RunContext("2027-01-01")))


def test_a_worker_leaves_a_return_exact_and_its_verdict_has_no_secret():
    states, record = failed_run()
    assert unpack_body(record.body)[0] == states
    assert b"hush" not in encode(record._replace(body=None))
    assert record.row.status == "failed"


def test_a_stored_return_loses_its_secrets_and_no_state():
    stored = unpack_body(secrets.without_secrets(failed_run()[1]).body)[0]
    assert "hush" not in repr(stored)
    assert [state["changes"] for state in stored.values()] == [{"passwd": {"new": REDACTED}}] * 2
    assert all(len(tag.split("_|-")) == 4 for tag in stored)


def test_a_step_is_noted_without_secrets():
    step = {"tag": "cmd_|-a_|-mysql -phush_|-run", "name": "mysql -phush", "minions": {"a": {"reason": "token=hush"}}}
    assert b"hush" not in encode(entries.note("1", "step", f"1.5 {step['tag']}", step))


def test_a_view_redacts_before_it_cuts():
    assert "hush" not in sanitize.name("https://bob:hush-and-more@host", 22)
    assert "hush" not in sanitize.block({"token": ["hush"], "diff": "+a\n+password hush"})
    assert "hush" not in sanitize.line("\x1b[31mtoken\x1b[0m=hush")
