"""What a secret looks like in text. The group `secret` of each pattern is the part to take out.

Each repetition in these patterns is bounded or ends the match, so the time taken is linear in the text.
"""

import re

# This finds the name of a function that returns secrets, where another function or `module.run` has called it.
READERS = (
    r"pillar\.(?:get|item|raw|data|fetch|ext|filter_by|show_pillar)|sdb\.get|vault\.read_secret"
    r"|nacl\.(?:dec|keygen)|gpg\.decrypt"
)
READER = re.compile(rf"(?:{READERS})\w{{0,20}}(?::\w{{1,40}})?")
# A name is a secret's if it has one of these words anywhere, or one of the others at its end.
WORDS = r"passw|passphrase|secret|token|credential|authorization|cookie"
ENDINGS = (
    r"(?:(?<![a-z])|require|root|user|admin|db|pg|bind|store|key)pass|[_.=-](?:key|pwd|pw)|(?<=;)pwd|(?:root|bind)pw"
    r"|(?:api|access|private|auth|license|preshared|account|activation)key|(?<![a-z])psk|masterauth|authtok"
    r"|r[ow]community"
)
# Each of these options takes a password when it is given to one of these programs.
_PASSWORD_OPTIONS = {
    "-p": r"sshpass|(?:docker|podman|az|oc|registry) login|mongo(?:sh|dump|restore)?|user(?:add|mod)|7za?",
    "-P": r"ipmitool|sqlcmd|(?:un)?zip",
    "-w": r"ldap(?:search|add|modify|delete|passwd|whoami)",
    "-a": r"redis-cli",
    "-c": r"snmp(?:bulk)?(?:walk|get|set)",
    "-k": r"openssl enc",
}
# In each of these commands and directives, the next word is a password.
_BEFORE_A_PASSWORD = (
    r"login \S{1,100} password",
    r"mysqladmin\s[^\n|;]{0,300}?(?<!\S)password",
    r"htpasswd -[a-z]{0,9}?b[a-z]{0,9} \S{1,300} \S{1,100}",
    r"rabbitmqctl (?:add_user|change_password) \S{1,100}",
    r"net user \S{1,100}(?! /)",
    r"redis-cli\s[^\n|;]{0,300}?(?<![\w-])auth",
    r"convertto-securestring(?: -string)?(?! -)",
    r"(?:vault|bao) (?:login|operator unseal)(?: -\S{1,200}){0,9}(?! (?:-|\w{1,40}=\w))",
)
# Text that has none of these holds nothing that the patterns by name, or those by shape, find.
NAME_HINTS = r"pass|secret|token|credential|authorization|cookie|key|pw|psk|masterauth|authtok|community"
SHAPE_HINTS = (
    r"authorization|cookie|bearer|://[^\s/@:]*[:@]|mysql|mariadb|login|unseal|curl|identified|passw"
    r"""|kinit|sudo -s|"auth"|rabbitmqctl|net user|securestring|smbclient|sqlplus|stats auth"""
    rf"|\b(?:{'|'.join(_PASSWORD_OPTIONS.values())})\s"
    r"|\$(?:[156y]|2[aby]|apr1)\$|gh[pousr]_|glpat-|xox|hvs\.|github_pat_|k_live_|hooks\.slack|eyj"
)
_QUOTED = r"""\\"[^"\n]*"?|"(?:[^"\\\n]|\\.)*"?|'(?:[^'\\\n]|\\.)*'?"""
_VALUE = rf"""(?P<secret>{_QUOTED}|[^\s"']+)"""
_QUOTED_WORD = r""""[^"\n]{1,300}"|'[^'\n]{1,300}'|[^\s"'|]{1,300}"""
_READS_A_PASSWORD = r"(?:sudo )?(?:passwd|kinit)\b|sudo (?-i:-S)|[^\n|;]{0,300}?--password-stdin"
_LINE_START = r"^[-+<> \t\r]{0,80}(?![-+<> \t\r])(?:export |set )?[\w.-]{0,80}?"
_TO_LINE_END = r"(?P<secret>\S[^\r\n]*)"
_BLOCK = r"(?P<secret>[|>][-+]?(?:\r?\n(?P=indent)[ \t][^\r\n]*)+)"
# `{name}` stands for the name of a secret. Only these span lines, and each comes after a quick test for it.
OF_SEVERAL_LINES = (
    ("-----", r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----(?P<secret>(?s:.+?))(?=-----END|\Z)"),
    (r":[ \t]{1,9}[|>]", r"^(?P<indent>[-+]?[ \t]{0,80})(?:- )?[\w.-]{0,80}?{name}:[ \t]{1,9}" + _BLOCK),
    ("value: ", r"""\bname: ["']?[\w.-]{0,80}?{name}["']?\r?\n[-+ \t]{0,80}value: """ + _TO_LINE_END),
    # This is the comment of a `module.run` state.
    (READERS, rf"(?:\A|, ){READER.pattern}: (?!Success\Z)(?P<secret>(?s:.+))"),
    # These are the comments of the `grains` states.
    ("Set grain ", r"\bSet grain [\w.:-]{0,80}?{name}(?::[\w.:-]{1,80})? to (?P<secret>(?s:.+))"),
    (
        " grain ",
        r"\bvalue (?P<secret>\S.{0,300}?) (?:(?:is|was|will) [a-z ]{0,40})?(?:to|in|for|from) grain \S{0,80}?{name}",
    ),
)
BY_NAME = (
    # This is a line of a config file, of its diff, or of a render error's context.
    _LINE_START + r"{name}(?:[ \t]{0,40}::?[ \t]{1,40}|[ \t]{1,40}=[ \t]{0,40})" + _TO_LINE_END,
    _LINE_START + r"{name}[ \t]{1,40}" + rf"(?P<secret>{_QUOTED}|[^\s=:]\S*)(?=;?[ \t]{{0,40}}\r?$)",
    r"""{name}(?:\\?["']\]?)?[ \t]{0,40}(?:=>|:=|=(?!=)|:(?!:))[ \t]{0,9}(?:(?:basic|bearer|token) )?""" + _VALUE,
    r"(?:(?<= )-|(?<![\w-])--)[\w-]{0,40}?{name}[ \t]{1,9}(?![-=:])" + _VALUE,
    r"""\(["'][\w.-]{0,80}?{name}["'],[ \t]{0,9}""" + f"(?P<secret>{_QUOTED})",
    r"<[\w.:-]{0,80}?{name}>(?P<secret>[^<\n]+)",
    r"""\b(?:name|key)=["'][\w.:-]{0,80}?{name}["'][ \t]{1,9}value=""" + f"(?P<secret>{_QUOTED})",
    r"_header [\w-]{0,80}?{name} " + _VALUE,
    # This is a command or a directive such as `git config github.token X`, and no sentence such as `set password to`.
    r"\b(?:set|setval|setenv|setx|env|config)(?: --[a-z]{1,9})? [\w.:-]{0,80}?"
    r"(?<! (?=passw|secret|token|cred|cookie|auth))"
    r"{name} (?![-=:|&;>]|(?:for|on|in|to|of|is|from|with|and|or|not)\b)" + _VALUE,
)
BY_SHAPE = (
    r"""(?:authorization|cookie):[ \t]{0,9}(?P<secret>[^\s"'][^\r\n"']*)""",
    r"\bbearer (?P<secret>[\w.~+/=-]{16,})",
    r"""://[^\s:/@"']{0,200}:(?!\d{1,5}[/\s])(?P<secret>[^\s"']{1,300})@""",
    r"\b(?:mysql|mariadb)[\w-]{0,20}\s[^\n|;]{0,300}?(?<!\S)(?-i:-p)" + _VALUE,
    *(
        rf"\b(?:{programs})\s[^\n|;&]{{0,300}}?(?<!\S)(?-i:{option}) ?(?!-)" + _VALUE
        for option, programs in _PASSWORD_OPTIONS.items()
    ),
    rf"\b(?:{'|'.join(_BEFORE_A_PASSWORD)}) (?![|&;<>])" + _VALUE,
    r"""\b(?:smbclient\s[^\n|;]{0,300}?\w%|stats auth [^\s:]{1,100}:)(?P<secret>[^\s"']+)""",
    r"""\bsqlplus\s(?:-\w{1,9} ){0,9}["']?\w{1,100}/(?P<secret>[^\s"'@]+)""",
    r"\becho (?:-n )?" + rf"(?P<secret>{_QUOTED_WORD}) ?\| ?(?:{_READS_A_PASSWORD})",
    # A token stands in place of a URL's user, and Docker keeps a login under `auth`.
    r"https?://(?P<secret>[\w-]{20,300})@",
    r'"auth": ?"(?P<secret>[\w+/]{12,}=*)"',
    r"""\w:(?P<secret>[^\s"':]{1,300})["']? ?\| ?(?:sudo )?chpasswd""",
    r"""\bcurl\s[^\n|;]{0,300}?(?<!\S)(?:-u ?|--user[ =])["']?[^\s:]{0,100}:(?P<secret>[^\s"']+)""",
    r"\b(?:identified (?:with \w{1,40} )?by |(?:with|encrypted|login|(?:user|role) \S{1,100}) password "
    r"|set password (?:for \S{1,200} )?= ?(?:password\()?)" + f"(?P<secret>{_QUOTED})",
    r"(?P<secret>\$(?:[156y]|2[aby]|apr1)\$[\w$./=]{20,})",
    r"(?P<secret>\b(?-i:gh[pousr]_|glpat-|xox[abprs]-|hvs\.|github_pat_|[sr]k_live_)[\w-]{20,})",
    r"(?P<secret>(?<![\w-])(?-i:eyJ[\w-]{10,2000}\.eyJ)[\w.-]{20,})",
    r"hooks\.slack\.com/services/(?P<secret>[\w/]{20,})",
)
NO_SECRET = re.compile(r"""\\?["']?(?:true|false|yes|no|none|null|<redacted>|)\\?["']?[,;.)}\]]{0,9}""", re.IGNORECASE)
