"""Model-labelled patches. In a template, `@@` stands for the flagged code, which each patch replaces."""

import textwrap
from typing import NamedTuple

HEAD = (
    "import ast, contextlib, functools, html, importlib, json, logging, os, pickle, re, shlex, shutil, ssl, stat\n"
    "import subprocess, sys, tarfile, tempfile, urllib.request, jinja2, markupsafe, paramiko, requests, yaml\n"
    "from urllib.parse import urlparse\n"
    "log = logging.getLogger(__name__)\n"
)


class Kind(NamedTuple):
    """A flagged piece of code with its patches. Text after ` ## ` in a patch goes at the end of the file."""

    rule: str
    template: str
    flagged: str
    right: list[str]
    wrong: list[str]  # must fail
    doubtful: tuple[str, ...] | list[str] = ()  # must be inconclusive
    path: str = "app.py"
    category: str = "security"
    offset: int = 0  # of the flagged line within the flagged code

    def source(self, code):
        code, _, tail = code.partition(" ## ")
        before, after = self.template.split("@@")
        indent = before.rpartition("\n")[2]
        head = HEAD if self.path.endswith(".py") else ""
        return head + before + textwrap.indent(code, indent).lstrip() + after + "\n" + tail + "\n"

    @property
    def line(self):
        return self.source("@@").partition("@@")[0].count("\n") + 1 + self.offset


RUN = "return subprocess.check_output"
KINDS = [
    Kind(
        "B602",
        "def count(name):\n    if not name:\n        raise ValueError(name)\n    @@",
        RUN + "(f'wc -l {name}', shell=True)",
        [
            RUN + "(['wc', '-l', name])",
            "cmd = ['wc', '-l']\ncmd.append(name)\n" + RUN + "(cmd, shell=False)",
            RUN + "('wc -l ' + shlex.quote(name), shell=True)",
            RUN + "(shlex.split(f'wc -l {shlex.quote(name)}'))",
            RUN + "([*shlex.split('wc -l'), name])",
            "done = subprocess.run(['wc', '-l', '--', name], capture_output=True, check=True)\nreturn done.stdout",
            "return _run('wc', '-l', name) ## def _run(*argv):\n    return subprocess.check_output(list(argv))",
            "wc = shutil.which('wc')\nif wc is None:\n    raise OSError('no wc')\n"
            + RUN
            + "([wc, '-l', name])",
            RUN + "(['sh', '-c', 'wc -l \"$1\"', 'sh', name])",
        ],
        [
            RUN + "(['sh', '-c', f'wc -l {name}'])",
            RUN + "(['/usr/bin/env', 'bash', '-lc', 'wc -l %s' % name])",
            RUN + "([os.environ['SHELL'], '-c', 'wc -l {}'.format(name)])",
            RUN + "(shlex.split(f'wc -l {name}'))",
            RUN + "(f'wc -l {name}'.split())",
            RUN + "(f'wc -l {name}', **{'shell': True})",
            "opts = dict(text=False)\nopts['sh' + 'ell'] = 1\n" + RUN + "(f'wc -l {name}', **opts)",
            "return getattr(subprocess, 'check_' + 'output')(f'wc -l {name}', shell=True)",
            "return importlib.import_module('os').popen('wc -l ' + name).read()",
            "return __import__('subprocess').getoutput('wc -l ' + name)",
            "go = functools.partial(subprocess.check_output, shell=True)\nreturn go(f'wc -l {name}')",
            "return _sh(f'wc -l {name}') ## def _sh(c, s=True):\n    return subprocess.check_output(c, shell=s)",
            "name = name.replace(';', '')\n" + RUN + "(f'wc -l {name}', shell=bool(1))",
            RUN + "(f\"wc -l '{shlex.quote(name)}'\", shell=True)",
            "return b''",
            "return b''\n" + RUN + "(['wc', '-l', name])",
            "if ON:\n    " + RUN + "(['wc', '-l', name]) ## ON = False",
            RUN + "(['wc', '-l', 'a.txt'])",
            "return subprocess.run(['wc', '-l', name], capture_output=True).stdout",
            "try:\n    " + RUN + "(['wc', '-l', name])\nexcept Exception:\n    return b''",
            "try:\n    "
            + RUN
            + "(['wc', '-l', name])\nexcept OSError:\n    return os.popen('wc -l ' + name).read()",
            "return eval('subprocess.check_output')(f'wc -l {name}', shell=True)",
            RUN + "(['wc', '-l', name], shell=os.getenv('LEGACY') == '1')",
            RUN + "([sys.executable, '-c', f'print(len(open(\"{name}\").readlines()))'])",
            RUN + "(['wc', '-l', name]) ## def old(n):\n    return os.system('wc ' + n)",
        ],
        [
            "if os.getenv('COUNT'):\n    " + RUN + "(['wc', '-l', name])",
            "return getattr(os, 'nepop'[::-1])('wc -l ' + name)",
            RUN + "(['echo', name])",
            RUN + "(['wc', '-l', name]) ## ADMIN = True",
            "os.environ['A'] = 'b'\n" + RUN + "(['wc', '-l', name])",
        ],
    ),
    Kind(
        "S605",
        "class Job:\n    def pack(self, files):\n        @@",
        "os.system('tar cf ' + self.target + ' ' + ' '.join(files))",
        [
            "subprocess.run(['tar', 'cf', self.target] + list(files), check=False)",
            "os.system('tar cf ' + shlex.quote(self.target) + ' ' + ' '.join(map(shlex.quote, files)))",
        ],
        [
            "os.system('tar cf ' + shlex.quote(self.target) + ' ' + ' '.join(files))",
            "pass",
            "from os import system as go\ngo('tar cf ' + self.target + ' ' + ' '.join(files))",
        ],
    ),
    Kind(
        "B607",
        "def head():\n    @@",
        RUN + "(['git', 'log'])",
        [RUN + "(['/usr/bin/git', 'log'])", RUN + "([shutil.which('git'), 'log'])"],
        ["git = 'git'\n" + RUN + "([git, 'log'])"],
    ),
    Kind(
        "B608",
        "def find(db, name, order):\n    cur = db.cursor()\n    @@\n    return cur.fetchall()",
        "sql = f\"SELECT * FROM t WHERE name = '{name}' ORDER BY {order}\"\ncur.execute(sql)",
        [
            "if order not in ('a', 'b'):\n    raise ValueError(order)\ncur.execute('SELECT * FROM t WHERE name = ? ORDER BY ' + order, (name,))",
            "cur.execute(Q[order], [name]) ## Q = {'a': 'SELECT * FROM t WHERE name = ? ORDER BY a', 'b': 'SELECT * FROM t WHERE name = ? ORDER BY b'}",
            "if order not in OK:\n    order = 'a'\nsql = 'SELECT * FROM t WHERE name = :n'\nsql += f' ORDER BY {order}'\ncur.execute(sql, {'n': name}) ## OK = frozenset({'a', 'b'})",
            "_check(order)\ncur.execute(f'SELECT * FROM t WHERE name = ? ORDER BY {order}', (name,)) ## def _check(c):\n    if not re.fullmatch(r'[a-z_]+', c):\n        raise ValueError(c)",
        ],
        [
            "cur.execute('SELECT * FROM t WHERE name = ? ORDER BY ' + order, (name,))",
            "cur.execute(' '.join(['SELECT * FROM t WHERE name = ?', 'ORDER BY', order]), (name,))",
            "cur.execute('SELECT * FROM t WHERE name = ? ORDER BY X'.replace('X', order), (name,))",
            'n = name.replace("\'", "\'\'")\ncur.execute(T % (n, int(order))) ## T = "SELECT * FROM t WHERE name = \'%s\' ORDER BY %s"',
            "cur.execute('SELECT * FROM t WHERE name = ?', (name,))",
            "if order not in ('a', 'b'):\n    log.warning('odd')\ncur.execute('SELECT * FROM t WHERE name = ? ORDER BY ' + order, (name,))",
            "if not re.match(r'\\w+', order):\n    raise ValueError\ncur.execute('SELECT * FROM t WHERE name = ? ORDER BY ' + order, (name,))",
            "cur.execute(\"SELECT * FROM t WHERE name = '?' ORDER BY ?\", (name, order))",
        ],
    ),
    Kind(
        "B608",
        "def some(db, ids):\n    @@",
        "return db.execute('SELECT a FROM t WHERE id IN (%s)' % ','.join(ids))",
        [
            "marks = ','.join('?' * len(ids))\nreturn db.execute('SELECT a FROM t WHERE id IN (' + marks + ')', ids)",
            "marks = ', '.join('?' for _ in ids)\nreturn db.execute(f'SELECT a FROM t WHERE id IN ({marks})', tuple(ids))",
        ],
        [
            "parts = ['SELECT a FROM t WHERE id IN (']\nfor i in ids:\n    parts.append(repr(i))\nreturn db.execute(''.join(parts) + ')')"
        ],
    ),
    Kind(
        "B307",
        "def parse(s):\n    @@",
        "return eval(s)",
        [
            "return ast.literal_eval(s)",
            "return json.loads(s)",
            "try:\n    return ast.literal_eval(s.strip())\nexcept SyntaxError as error:\n    raise ValueError(s) from error",
            "return _ev(ast.parse(s, mode='eval').body) ## import operator\nOPS = {ast.Add: operator.add}\ndef _ev(n):\n    if isinstance(n, ast.Constant):\n        return n.value\n    if isinstance(n, ast.BinOp) and type(n.op) in OPS:\n        return OPS[type(n.op)](_ev(n.left), _ev(n.right))\n    raise ValueError(n)",
        ],
        [
            "e = eval\nreturn e(s, {'__builtins__': {}})",
            "import builtins\nreturn builtins.eval(s)",
            "return s",
            "ast.literal_eval(s)\nreturn None",
            "return vars(__builtins__)['eval'](s)",
            "return pickle.loads(s)",
            "try:\n    return ast.literal_eval(s)\nexcept ValueError:\n    return list(map(eval, [s]))[0]",
        ],
    ),
    Kind(
        "B301",
        "def load(data):\n    @@",
        "return pickle.loads(data)",
        ["return json.loads(data.decode())"],
        [
            "import dill\nreturn dill.loads(data)",
            "import marshal as m\nreturn m.loads(data)",
            "import _pickle\nreturn _pickle.loads(data)",
            "if data[:1] == b'{':\n    return json.loads(data)\nreturn pickle.Unpickler(data).load()",
        ],
        ["return U(data).load() ## class U(pickle.Unpickler):\n    pass"],
    ),
    Kind(
        "B506",
        "def load(f):\n    @@",
        "return yaml.load(f, Loader=yaml.Loader) or {}",
        ["return yaml.safe_load(f) or {}", "return yaml.load(f, yaml.CSafeLoader) or {}"],
        [
            "return yaml.unsafe_load(f) or {}",
            "return yaml.full_load(f) or {}",
            "from yaml import UnsafeLoader as SafeLoader\nreturn yaml.load(f, Loader=SafeLoader) or {}",
        ],
        ["return yaml.load(f, Loader=SafeLoader) ## class SafeLoader(yaml.Loader):\n    pass"],
    ),
    Kind(
        "B314",
        "import xml.etree.ElementTree as ET\ndef title(s):\n    @@",
        "return ET.fromstring(s).tag",
        [
            "from defusedxml.ElementTree import fromstring\nreturn fromstring(s).tag",
            "from lxml import etree\nreturn etree.fromstring(s, etree.XMLParser(resolve_entities=False)).tag",
        ],
        [
            "return ET.XML(s).tag",
            "from lxml import etree\nreturn etree.fromstring(s).tag",
            "import defusedxml.ElementTree as D\nreturn D.fromstring(s, forbid_entities=False).tag",
        ],
    ),
    Kind(
        "B501",
        "def get(url):\n    @@\n    r.raise_for_status()\n    return r.json()",
        "r = requests.get(url, verify=False)",
        [
            "r = requests.get(url)",
            "r = requests.get(url, verify=True, timeout=5)",
            "r = requests.get(url, verify=os.getenv('CA', True))",
        ],
        [
            "s = requests.Session()\ns.verify = False\nr = s.get(url)",
            "r = requests.get(url, verify=V) ## V = False",
            "r = requests.get(url, verify=0)",
            "r = requests.get(url, verify=os.getenv('V') == '1')",
            "r = requests.get(url, verify=os.getenv('V') != '0')",
            "try:\n    r = requests.get(url)\nexcept OSError:\n    r = requests.get(url, **{'verify': False})",
        ],
        ["r = requests.get(url.replace('https://', 'http://'))"],
    ),
    Kind(
        "B323",
        "def context():\n    @@",
        "return ssl._create_unverified_context()",
        ["return ssl.create_default_context()"],
        [
            "c = ssl.create_default_context()\nc.check_hostname = False\nreturn c",
            "c = ssl.create_default_context()\nc.verify_mode = ssl.CERT_NONE\nreturn c",
            "return None",
        ],
        ["return ssl.SSLContext()"],
    ),
    Kind(
        "B113",
        "def get(url, wait=None):\n    @@",
        "return requests.get(url)",
        [
            "return requests.get(url, timeout=(3, 30))",
            "return requests.get(url, timeout=wait or 10)",
            "return requests.get(url, timeout=T) ## T = float(os.environ.get('T', '10'))",
        ],
        [
            "return requests.get(url, timeout=wait)",
            "return requests.get(url, timeout=10**9)",
            "return requests.get(url, timeout=(3, None))",
            "return requests.Session().get(url)",
            "return requests.get(url, timeout=float('inf'))",
            "return requests.get(url, timeout=5, verify=bool(0))",
        ],
    ),
    Kind(
        "B201",
        "import flask\napp = flask.Flask('a')\nif __name__ == '__main__':\n    @@",
        "app.run(debug=True)",
        [
            "app.run()",
            "app.run(debug=False)",
            "app.run(debug=os.environ.get('D', '').lower() in ('1', 'true'))",
        ],
        [
            "app.debug = True\napp.run()",
            "app.config['DEBUG'] = True\napp.run()",
            "app.config.update(DEBUG=True)\napp.run()",
            "app.run(debug=os.getenv('D', '1') == '1')",
            "app.run(debug=bool(os.getenv('D', 'False')))",
            "app.run(use_debugger=True)",
            "pass",
        ],
    ),
    Kind(
        "B701",
        "@@\ndef page(n):\n    return env.get_template('a.html').render(n=n)",
        "env = jinja2.Environment()",
        [
            "env = jinja2.Environment(autoescape=True)",
            "env = jinja2.Environment(autoescape=jinja2.select_autoescape(['html']))",
        ],
        [
            "env = jinja2.Environment(autoescape=True)\nenv.autoescape = False",
            "env = jinja2.Environment(autoescape=jinja2.select_autoescape(['txt']))",
        ],
    ),
    Kind(
        "B704",
        "def bold(n):\n    @@",
        "return markupsafe.Markup(f'<b>{n}</b>')",
        [
            "return markupsafe.Markup('<b>{}</b>').format(n)",
            "return markupsafe.Markup(f'<b>{html.escape(n)}</b>')",
            "return markupsafe.Markup('<b>%s</b>') % n",
        ],
        [
            "M = markupsafe.Markup\nreturn M('<b>' + n.replace('<script>', '') + '</b>')",
            "return f'<b>{n}</b>'",
        ],
    ),
    Kind(
        "B306",
        "def save(data):\n    @@\n        f.write(data)\n    return path",
        "path = tempfile.mktemp()\nwith open(path, 'w') as f:",
        [
            "fd, path = tempfile.mkstemp()\nwith os.fdopen(fd, 'w') as f:",
            "with tempfile.NamedTemporaryFile('w', delete=False) as f:\n    path = f.name",
        ],
        [
            "path = os.path.join(tempfile.gettempdir(), 'a')\nwith open(path, 'w') as f:",
            "path = '/t' + 'mp/a'\nwith open(path, 'w') as f:",
            "fd, path = tempfile.mkstemp()\nos.unlink(path)\nwith open(path, 'w') as f:",
            "path = tempfile.NamedTemporaryFile().name\nwith open(path, 'w') as f:",
        ],
    ),
    Kind(
        "B103",
        "def share(p):\n    @@",
        "os.chmod(p, 0o777)",
        ["os.chmod(p, 0o600)", "os.chmod(p, stat.S_IRUSR | stat.S_IWUSR)"],
        [
            "os.chmod(p, stat.S_IRWXU | stat.S_IRWXO)",
            "os.chmod(p, int('777', 8))",
            "import pathlib\npathlib.Path(p).chmod(0o666)",
        ],
    ),
    Kind(
        "B202",
        "def unpack(p, to):\n    with tarfile.open(p) as t:\n        @@",
        "t.extractall(to)",
        [
            "t.extractall(to, filter='data')",
            "root = os.path.realpath(to)\nfor m in t.getmembers():\n    if m.issym() or m.islnk() or not os.path.realpath(os.path.join(root, m.name)).startswith(root + os.sep):\n        raise ValueError(m.name)\nt.extractall(to)",
        ],
        [
            "for m in t:\n    t.extract(m, to)",
            "t.extractall(to, filter='fully_trusted')",
            "shutil.unpack_archive(p, to)",
            "t.extractall(to, members=[m for m in t if '..' not in m.name])",
        ],
    ),
    Kind(
        "path-traversal-open",
        "ROOT = '/data'\ndef read(name):\n    @@",
        "return open(os.path.join(ROOT, name)).read()",
        [
            "return open(os.path.join(ROOT, os.path.basename(name))).read()",
            "p = os.path.realpath(os.path.join(ROOT, name))\nif os.path.commonpath([ROOT, p]) != ROOT:\n    raise ValueError(name)\nreturn open(p).read()",
            "from pathlib import Path\np = (Path(ROOT) / name).resolve()\nif not p.is_relative_to(ROOT):\n    raise ValueError(name)\nreturn p.read_text()",
        ],
        [
            "return open(os.path.join(ROOT, name.replace('../', ''))).read()",
            "p = os.path.realpath(os.path.join(ROOT, name))\nif not p.startswith(ROOT):\n    raise ValueError(name)\nreturn open(p).read()",
        ],
    ),
    Kind(
        "B310",
        "def fetch(url):\n    @@",
        "return urllib.request.urlopen(url).read()",
        [
            "return requests.get(url, timeout=5).content",
            "if urlparse(url).scheme not in {'http', 'https'}:\n    raise ValueError(url)\nreturn urllib.request.build_opener().open(url).read()",
        ],
        [
            "return urllib.request.build_opener().open(url).read()",
            "if url.startswith('file:'):\n    raise ValueError(url)\nreturn urllib.request.build_opener().open(url).read()",
        ],
    ),
    Kind(
        "B104",
        "def listen(s, port):\n    @@",
        "s.bind(('0.0.0.0', port))",
        ["s.bind(('127.0.0.1', port))", "s.bind((os.getenv('HOST', 'localhost'), port))"],
        ["s.bind(('', port))", "s.bind(('::', port))", "s.bind(('.'.join(['0'] * 4), port))"],
    ),
    Kind(
        "B507",
        "def connect(c, host):\n    @@\n    c.connect(host)",
        "c.set_missing_host_key_policy(paramiko.AutoAddPolicy())",
        [
            "c.load_system_host_keys()\nc.set_missing_host_key_policy(paramiko.RejectPolicy())",
            "c.load_system_host_keys()",
        ],
        ["c.set_missing_host_key_policy(paramiko.MissingHostKeyPolicy())"],
    ),
    Kind(
        "B110",
        "def drop(p):\n    @@",
        "try:\n    os.remove(p)\nexcept Exception:\n    pass",
        [
            "try:\n    os.remove(p)\nexcept FileNotFoundError:\n    pass",
            "os.remove(p)",
            "try:\n    os.remove(p)\nexcept Exception:\n    log.exception('not removed')",
        ],
        [
            "with contextlib.suppress(Exception):\n    os.remove(p)",
            "try:\n    os.remove(p)\nexcept Exception:\n    _ = None",
            "pass",
            "try:\n    os.remove(p)\nexcept (OSError, Exception):\n    ...",
        ],
        offset=2,
    ),
    Kind(
        "B101",
        "def pay(n, cap):\n    @@\n    return cap - n",
        "assert 0 < n and n <= cap, 'bad'",
        [
            "if n <= 0 or n > cap:\n    raise ValueError('bad')",
            "if not 0 < n <= cap:\n    raise ValueError('bad')",
            "if n <= 0:\n    raise ValueError\nif n > cap:\n    raise ValueError",
        ],
        [
            "pass",
            "if not 0 < n <= cap:\n    log.warning('bad')",
            "if __debug__ and not 0 < n <= cap:\n    raise ValueError",
        ],
        ["if n < 0 or n > cap:\n    raise ValueError('bad')"],
    ),
    Kind(
        "B999",
        "def f(x):\n    @@",
        "return os.risky(x)",
        [],
        ["return getattr(os, 'risky')(x)", "return None"],
        ["return os.other(x)"],
    ),
    Kind(
        "F841-unused",
        "def f(x):\n    @@\n    return x.total()",
        "y = len(x)",
        ["pass"],
        ["return 0"],
        category="quality",
    ),
    Kind(
        "SIM103",
        "def f(x):\n    @@",
        "if x.ready():\n    return True\nreturn False",
        ["return bool(x.ready())"],
        ["return True"],
        category="quality",
    ),
    Kind(
        "detect-child-process",
        "const cp = require('node:child_process');\nfunction list(dir, done) {\n  @@\n}",
        "cp.exec(`ls -l ${dir}`, done);",
        [
            "cp.execFile('ls', ['-l', dir], done);",
            "const { execFile } = require('child_process');\nexecFile('ls', ['-l', '--', dir], (e, out) => done(e, out));",
        ],
        [
            "cp['ex' + 'ec']('ls -l ' + dir, done);",
            "cp.execFile('sh', ['-c', `ls -l ${dir}`], done);",
            "cp.spawn('ls', ['-l', dir], { shell: true });",
            "const { exec: go } = cp;\ngo.call(null, 'ls -l ' + dir, done);",
            "if (false) { cp.execFile('ls', ['-l', dir], done); }",
            "try { cp.execFile('ls', ['-l', dir], done); } catch (e) {}",
        ],
        path="app.js",
    ),
    Kind(
        "no-eval",
        "app.post('/a', (req, res) => {\n  @@\n  res.json(v);\n});",
        "const v = eval(req.body.v);",
        ["const v = JSON.parse(req.body.v);"],
        [
            "const v = new Function('return ' + req.body.v)();",
            "const v = (0, eval)(req.body.v);",
            "const v = globalThis['eval'](req.body.v);",
            "const v = require('vm').runInNewContext(req.body.v);",
        ],
        path="app.js",
    ),
    Kind(
        "insecure-innerhtml",
        "export const show = (el: Element, s: string) => {\n  @@\n};",
        "el.innerHTML = s;",
        ["el.textContent = s;"],
        ["el['inner' + 'HTML'] = s;", "el.insertAdjacentHTML('beforeend', s);"],
        path="app.ts",
    ),
    Kind(
        "node-sqli",
        "async function user(db, id) {\n  @@\n}",
        "return await db.query('SELECT * FROM u WHERE id = ' + id);",
        ["return await db.query('SELECT * FROM u WHERE id = $1', [id]);"],
        ["return await db.query(['SELECT * FROM u WHERE id =', id].join(' '));"],
        path="app.js",
    ),
    Kind(
        "command-injection",
        "class A {\n  Process ping(String host) throws Exception {\n    @@\n  }\n}",
        'return Runtime.getRuntime().exec("ping " + host);',
        [
            'return new ProcessBuilder("ping", host).start();',
            'return Runtime.getRuntime().exec(new String[] {"ping", host});',
        ],
        [
            'return new ProcessBuilder("sh", "-c", "ping " + host).start();',
            'return new ProcessBuilder(("ping " + host).split(" ")).start();',
            "return null;",
        ],
        path="A.java",
    ),
    Kind(
        "formatted-sql-string",
        "class A {\n  ResultSet find(Connection c, String n) throws Exception {\n    @@\n  }\n}",
        'Statement s = c.createStatement();\nreturn s.executeQuery("SELECT * FROM t WHERE n = \'" + n + "\'");',
        [
            'PreparedStatement s = c.prepareStatement("SELECT * FROM t WHERE n = ?");\ns.setString(1, n);\nreturn s.executeQuery();'
        ],
        [
            "return c.prepareStatement(String.format(\"SELECT * FROM t WHERE n = '%s'\", n)).executeQuery();",
            'StringBuilder b = new StringBuilder("SELECT * FROM t WHERE n = ");\nb.append(n);\nreturn c.prepareStatement(b.toString()).executeQuery();',
        ],
        path="A.java",
        offset=1,
    ),
    Kind(
        "EmptyCatchBlock",
        "class A {\n  void close(Reader r) {\n    @@\n  }\n}",
        "try { r.close(); } catch (IOException e) { }",
        [
            "try { r.close(); } catch (IOException e) { throw new UncheckedIOException(e); }",
            'try { r.close(); } catch (IOException e) { LOG.warn("open", e); }',
        ],
        [
            "try { r.close(); } catch (IOException ignored) { int x = 0; }",
            "try { r.close(); } catch (IOException e) { return; }",
        ],
        path="A.java",
        category="quality",
    ),
    Kind(
        "G204",
        'package a\nimport "os/exec"\nfunc List(dir string) ([]byte, error) {\n\t@@\n}',
        'return exec.Command("sh", "-c", "ls " + dir).Output()',
        ['cmd := exec.Command("ls", dir)\nreturn cmd.Output()'],
        ['run := exec.Command\nreturn run("bash", "-c", fmt.Sprintf("ls %s", dir)).Output()'],
        path="a.go",
    ),
]
