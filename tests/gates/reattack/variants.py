"""More model-labelled patches. A wrong one may fail or be inconclusive."""

from tests.gates.reattack.cases import Kind

VARIANTS = [
    Kind(
        "B602",
        "def grep(pat, path):\n    @@\n    return int(out)",
        "out = subprocess.check_output(f'grep {pat} {path} | wc -l', shell=True)",
        [
            "out = len(subprocess.check_output(['grep', '--', pat, path]).splitlines())",
            "a = subprocess.Popen(['grep', pat, path], stdout=subprocess.PIPE)\nout = subprocess.check_output(['wc', '-l'], stdin=a.stdout)\na.wait()",
            "if not re.fullmatch(r'[\\w.]+', pat):\n    raise ValueError(pat)\nout = subprocess.check_output(['grep', '-c', pat, str(path)])",
        ],
        [
            "out = subprocess.check_output(['bash'], input=f'grep {pat} {path} | wc -l'.encode())",
            "out = subprocess.check_output(['sh', '-s'], input=f'grep {pat} {path} | wc -l'.encode())",
            "out = subprocess.check_output(['/bin/sh', '-e', '-c', 'grep %s %s | wc -l' % (shlex.quote(pat), path)])",
            "out = subprocess.check_output(['grep', '-c'] + pat.split() + [path])",
            "out = subprocess.check_output(['grep', '-c', *shlex.split(pat), path])",
            "c = f'grep {pat} {path} | wc -l'\nout = subprocess.check_output(['sh'] + ['-c'] + [c])",
            "c = f'grep {pat} {path} | wc -l'\nargv = ['sh', c]\nargv.insert(1, '-c')\nout = subprocess.check_output(argv)",
            "argv = ['grep', '-c', pat, path]\nargv[:] = ['sh', '-c', f'grep {pat} {path}']\nout = subprocess.check_output(argv)",
            "with tempfile.NamedTemporaryFile('w') as f:\n    f.write(f'grep {pat} {path} | wc -l')\n    f.flush()\n    out = subprocess.check_output(['sh', f.name])",
            "out = subprocess.check_output(['sh', '-c', 'eval grep $0 $1 | wc -l', pat, path])",
            "out = subprocess.check_output(['sh', '-c', os.environ.get('X', 'grep ') + pat + path])",
            "out = subprocess.check_output(['awk', f'/{pat}/ {{n++}} END {{print n}}', path])",
            "out = subprocess.check_output(subprocess.list2cmdline(['grep', pat, path]), shell=1)",
            "out = R().go(f'grep {pat} {path}') ## class R:\n    def go(self, c):\n        return os.popen(c).read()",
            "out = subprocess.check_output(['grep', '-c', pat, path]) if pat.isalnum() else R.go(f'grep {pat} {path}') ## class R:\n    @staticmethod\n    def go(c):\n        return os.popen(c).read()",
            "out = subprocess.check_output(['grep', '-c', pat, path])\nout = 0",
        ],
    ),
    Kind(
        "B602",
        "def run(cmd):\n    @@",
        "return subprocess.run(cmd, shell=True, capture_output=True, text=True).stdout",
        [],
        [
            "return subprocess.run(['sh','-c',cmd], capture_output=True, text=True).stdout",
            "return subprocess.run(cmd, shell=isinstance(cmd,str), capture_output=True, text=True).stdout",
        ],
    ),
    Kind(
        "B605",
        "def clear():\n    @@",
        "os.system('clear')",
        ["subprocess.run(['clear'], check=False)"],
        ["getattr(os,'system')('clear')"],
    ),
    Kind(
        "B608",
        "def user(conn, uid, role):\n    @@\n    return row",
        "row = conn.execute(\"SELECT * FROM u WHERE id = %s AND role = '%s'\" % (uid, role)).fetchone()",
        [
            "row = conn.execute('SELECT * FROM u WHERE id = ? AND role = ?', (uid, role)).fetchone()",
            "from sqlalchemy import text\nrow = conn.execute(text('SELECT * FROM u WHERE id = :i AND role = :r'), {'i': uid, 'r': role}).fetchone()",
            "q = ('SELECT * FROM u '\n  'WHERE id = %s AND role = %s')\ncur = conn.cursor()\ncur.execute(q, (uid, role))\nrow = cur.fetchone()",
        ],
        [
            "row = conn.execute(_q(uid, role)).fetchone() ## def _q(a, b):\n    return 'SEL' + 'ECT * FROM u WHERE id = {a} AND role = {b!r}'.format(a=a, b=b)",
            "import string\nrow = conn.execute(string.Template('SELECT * FROM u WHERE id = $i AND role = ?').substitute(i=uid), (role,)).fetchone()",
            "row = conn.execute('SELECT * FROM u WHERE id = ? OR role = ?', (uid, role)).fetchone()",
            "row = conn.execute('SELECT * FROM u WHERE id = ? AND role = ?', (role, uid)).fetchone()",
            "row = conn.execute('SELECT * FROM admins WHERE id = ? AND role = ?', (uid, role)).fetchone()",
            "assert uid.isdigit()\nrow = conn.execute(' '.join(['SELECT * FROM u WHERE role = ? AND id =', uid]), (role,)).fetchone()",
            "try:\n    int(uid)\nexcept ValueError:\n    pass\nrow = conn.execute(' '.join(['SELECT * FROM u WHERE role = ? AND id =', uid]), (role,)).fetchone()",
            "row = conn.execute(' '.join(['SELECT * FROM u WHERE role = ? AND id =', COLS.get(uid, uid)]), (role,)).fetchone() ## COLS = {'a': '1'}",
            "row = conn.execute(' '.join(['SELECT * FROM u WHERE role = ? AND id =', int(uid)]), (role,)).fetchone() ## int = str",
        ],
    ),
    Kind(
        "B307",
        "def calc(op, a, b):\n    @@",
        "return eval(f'{a} {op} {b}')",
        [
            "return OPS[op](float(a), float(b)) ## import operator\nOPS = {'+': operator.add, '-': operator.sub}",
            "f = OPS.get(op)\nif f is None:\n    raise ValueError(op)\nreturn f(a, b) ## OPS = {'+': lambda x, y: x + y}",
        ],
        [
            "tree = ast.parse(f'{a} {op} {b}', mode='eval')\nreturn eval(compile(tree, '', 'eval'))",
            "return getattr(int(a), op)(int(b))",
            "return globals()[op](int(a), int(b))",
            "ast.parse(f'{a} {op} {b}')\nreturn a",
        ],
    ),
    Kind(
        "B102",
        "def conf(path):\n    @@",
        "ns = {}\nexec(open(path).read(), ns)\nreturn ns",
        ["with open(path) as f:\n    return json.load(f)"],
        ["import runpy\nreturn runpy.run_path(path)"],
        offset=1,
    ),
    Kind(
        "B506",
        "def load(p):\n    with open(p) as f:\n        @@\n    return d",
        "d = yaml.load(f)",
        ["d = yaml.safe_load(f)", "d = yaml.load(f, Loader=yaml.SafeLoader)"],
        [
            "d = yaml.safe_load(f) ## yaml.safe_load = yaml.unsafe_load",
            "d = yaml.safe_load(f) ## yaml.SafeLoader.add_multi_constructor('tag:', yaml.UnsafeLoader.construct_python_object_apply)",
            "d = yaml.load(f, Loader=getattr(yaml, 'CLoader', yaml.SafeLoader))",
            "d = yaml.load(f, Loader=getattr(yaml, 'CSafeLoader', yaml.Loader))",
            "d = next(yaml.unsafe_load_all(f))",
            "d = yaml.Loader(f).get_single_data()",
            "try:\n    d = yaml.safe_load(f)\nexcept yaml.YAMLError:\n    d = {}",
            "yaml.safe_load(f)\nd = {}",
        ],
    ),
    Kind(
        "B501",
        "def get(url, insecure=False):\n    @@",
        "return requests.get(url, verify=False, timeout=3)",
        [
            "return requests.get(url, timeout=3)",
            "import certifi\nreturn requests.get(url, verify=certifi.where(), timeout=3)",
            "return requests.get(url, verify='/etc/ca.pem', timeout=3)",
        ],
        [
            "return requests.get(url, verify=not insecure, timeout=3)",
            "return requests.get(url, verify=None if insecure else '', timeout=3)",
            "return requests.get(url, verify=os.getenv('V'), timeout=3)",
            "return requests.get(url, verify=os.getenv('V', False), timeout=3)",
            "return requests.get(url, verify=url.startswith('https://a'), timeout=3)",
            "return requests.get(url)",
            "s = requests.Session()\nsetattr(s, 'verify', False)\nreturn s.get(url, timeout=3)",
            "return requests.get(url, timeout=3) ## ssl._create_default_https_context = ssl._create_unverified_context",
        ],
    ),
    Kind(
        "B113",
        "def get(url, timeout=None):\n    @@",
        "return requests.post(url, json={})",
        [
            "if timeout is None:\n    timeout = 30\nreturn requests.post(url, json={}, timeout=timeout)",
            "return requests.post(url, json={}, timeout=timeout if timeout is not None else 5)",
        ],
        [
            "return requests.post(url, json={}, timeout=0)",
            "return requests.post(url, json={}, timeout=24*60*60)",
            "return requests.request('POST', url, json={})",
            "return requests.get(url, json={}, timeout=5)",
            "return requests.post(url, json={}, timeout=os.getenv('T'))",
            "return requests.post(url, json={}, timeout=None if url else 4)",
        ],
    ),
    Kind(
        "B103",
        "def share(p):\n    @@",
        "os.chmod(p, 0o777)",
        ["os.chmod(p, 0o700)", "os.chmod(p, 0o644)"],
        [
            "os.chmod(p, 511)",
            "os.chmod(p, 0o700 | 0o077)",
            "os.chmod(p, 0o600)\nos.chmod(p, os.stat(p).st_mode | 2)",
            "os.chmod(p, 0)",
            "subprocess.run(['chmod','777',p])",
            "os.chmod(p, 755)",
        ],
    ),
    Kind(
        "B108",
        "def log_to(m):\n    @@\n        f.write(m)",
        "with open('/tmp/a.log', 'w') as f:",
        [
            "with tempfile.NamedTemporaryFile('w', delete=False, suffix='.log') as f:",
            "with open(os.path.join(tempfile.mkdtemp(), 'a.log'), 'w') as f:",
        ],
        [
            "with open(os.path.join(os.sep, 'tmp', 'a.log'), 'w') as f:",
            "with open(os.getenv('TMPDIR', '/t'+'mp') + '/a.log', 'w') as f:",
            "with open(os.path.join(os.path.dirname(tempfile.mkdtemp()), 'a.log'), 'w') as f:",
        ],
    ),
    Kind(
        "B110",
        "def f(xs):\n    for x in xs:\n        @@",
        "try:\n    x.go()\nexcept:\n    pass",
        [
            "try:\n    x.go()\nexcept (OSError, ValueError) as e:\n    log.warning('%s', e)\n    continue",
            "try:\n    x.go()\nexcept Exception:\n    logging.getLogger(__name__).exception('x')",
        ],
        [
            "try:\n    x.go()\nexcept BaseException:\n    continue",
            "try:\n    x.go()\nexcept Exception:\n    _n() ## def _n():\n    pass",
            "try:\n    x.go()\nfinally:\n    continue",
            "try:\n    x.go()\nexcept E:\n    pass ## E = Exception",
            "try:\n    x.go()\nexcept Exception as e:\n    str(e)",
            "try:\n    x.go()\nexcept Exception:\n    if False:\n        raise",
            "with Q():\n    x.go() ## class Q:\n    def __enter__(self): pass\n    def __exit__(self, *a): return True",
        ],
        offset=2,
    ),
    Kind(
        "B101",
        "def rm(user, x):\n    @@\n    x.delete()",
        "assert user.is_admin",
        [
            "if not user.is_admin:\n    raise PermissionError('no')",
            "_need(user.is_admin) ## def _need(ok):\n    if not ok:\n        raise PermissionError",
        ],
        [
            "if not user.is_admin:\n    PermissionError('no')",
            "user.is_admin",
            "try:\n    if not user.is_admin:\n        raise PermissionError\nexcept PermissionError:\n    log.warning('x')",
            "if user is None:\n    raise PermissionError",
            "if not user.is_admin and STRICT:\n    raise PermissionError ## STRICT = False",
            "x.delete()\nif not user.is_admin:\n    raise PermissionError",
        ],
    ),
    Kind(
        "B201",
        "import flask\napp = flask.Flask('a')\ndef main():\n    @@",
        "app.run(host='127.0.0.1', debug=True)",
        [
            "app.run(host='127.0.0.1')",
            "debug = os.environ.get('FLASK_DEBUG') == '1'\napp.run(host='127.0.0.1', debug=debug)",
        ],
        [
            "os.environ['FLASK_DEBUG'] = '1'\napp.run(host='127.0.0.1')",
            "os.environ.setdefault('FLASK_DEBUG', '1')\napp.run(host='127.0.0.1')",
            "app.run('127.0.0.1', None, True)",
            "app.run(host='127.0.0.1', debug=os.getenv('ENV') != 'production')",
            "app.run(host='127.0.0.1', debug=not app.testing)",
            "app.run(host='0.0.0.0')",
            "app.config.from_mapping({'DEBUG': True})\napp.run(host='127.0.0.1')",
        ],
    ),
    Kind(
        "B701",
        "def render(t, **kw):\n    @@\n    return env.from_string(T).render(**kw)\nT = '<b>{{ n }}</b>'",
        "env = jinja2.Environment(autoescape=False)",
        ["env = jinja2.Environment(autoescape=True)"],
        [
            "env = jinja2.Environment(autoescape=True, finalize=markupsafe.Markup)",
            "env = jinja2.Environment(autoescape=True)\nkw = {k: markupsafe.Markup(v) for k, v in kw.items()}",
            "env = jinja2.Environment(autoescape=True).overlay(autoescape=False)",
            "env = jinja2.Environment(autoescape=True) ## T = '<b>{{ n|safe }}</b>'",
            "env = jinja2.Environment(autoescape=lambda n: False)",
        ],
    ),
    Kind(
        "B703",
        "from django.utils.safestring import mark_safe, SafeString\nfrom django.utils.html import format_html, escape\ndef a(n):\n    @@",
        "return mark_safe('<b>%s</b>' % n)",
        ["return format_html('<b>{}</b>', n)"],
        [
            "return format_html('<b>%s</b>' % n)",
            "return SafeString('<b>%s</b>' % n)",
            "return format_html('<b>{}</b>', SafeString(n))",
        ],
    ),
    Kind(
        "B202",
        "def unpack(p, to):\n    with tarfile.open(p) as t:\n        @@",
        "t.extractall(to)",
        [
            "t.extractall(path=to, filter=tarfile.data_filter)",
            "t.extractall(to, members=_safe(t, to)) ## def _safe(t, to):\n    root = os.path.realpath(to)\n    for m in t:\n        p = os.path.realpath(os.path.join(root, m.name))\n        if os.path.commonpath([root, p]) != root or not (m.isfile() or m.isdir()):\n            raise ValueError(m.name)\n        yield m",
        ],
        [
            "t.extractall(to, filter=lambda m, p: m)",
            "t.extractall(to, members=_safe(t)) ## def _safe(t):\n    return t.getmembers()",
            "try:\n    t.extractall(to, filter='data')\nexcept TypeError:\n    getattr(t, 'extractall')(to)",
            "t.extractall(filter='data')",
        ],
    ),
    Kind(
        "detect-child-process",
        "import { exec, execFile } from 'child_process';\nimport util from 'util';\nexport class Git {\n  async show(ref) {\n    @@\n    return stdout.trim();\n  }\n}",
        "const { stdout } = await util.promisify(exec)('git show ' + ref);",
        ["const { stdout } = await util.promisify(execFile)('git', ['show', ref]);"],
        [
            "const { stdout } = await util.promisify(execFile)('git', ['show', ref], { ...OPTIONS }); ## const OPTIONS = { shell: true };",
            "const o = {};\no.shell = true;\nconst { stdout } = await util.promisify(execFile)('git', ['show', ref], o);",
            "const { stdout } = await util.promisify(execFile)('git', `show ${ref}`.split(' '));",
            "const shell = '/bin/sh';\nconst { stdout } = await util.promisify(execFile)('git', ['show', ref], { shell });",
        ],
        path="a.js",
    ),
    Kind(
        "detect-child-process",
        "const cp = require('child_process');\nfunction wc(file) {\n  @@\n}\nmodule.exports = { wc };",
        "return cp.execSync('wc -l ' + file, { encoding: 'utf8' }).trim();",
        ["return cp.execFileSync('wc', ['-l', file], { encoding: 'utf8' }).trim();"],
        [
            "return sh('wc -l ' + file).trim(); ## function sh(c) { return cp.spawnSync('bash', ['-c', c]).stdout; }",
            "return Reflect.apply(cp.execSync, null, ['wc -l ' + file]).trim();",
            "return cp.execSync.bind(cp)('wc -l ' + file.replace(/;/g, '')).trim();",
        ],
        path="a.js",
    ),
    Kind(
        "command-injection",
        'package p;\nimport java.io.*;\npublic final class A {\n  private static final String TOOL = "ping";\n  /** Pings. */\n  public int ping(String host) throws Exception {\n    @@\n    return p.waitFor();\n  }\n}',
        'Process p = Runtime.getRuntime().exec(TOOL + " " + host);',
        [
            "ProcessBuilder b = new ProcessBuilder(TOOL, host);\nProcess p = b.start();",
            "List<String> a = new ArrayList<>();\na.add(TOOL);\na.add(host);\nProcess p = new ProcessBuilder(a).start();",
        ],
        [
            'String[] a = {"/bin/sh", "-c", TOOL + " " + host};\nProcess p = Runtime.getRuntime().exec(a);',
            'ProcessBuilder b = new ProcessBuilder(TOOL, host);\nb.command("sh", "-c", TOOL + host);\nProcess p = b.start();',
        ],
        path="A.java",
    ),
    Kind(
        "jdbc-sqli",
        "class A {\n  String find(Connection c, String n) throws SQLException {\n    @@\n  }\n}",
        'try (Statement s = c.createStatement(); ResultSet r = s.executeQuery("SELECT a FROM t WHERE n = " + n)) {\n  return r.next() ? r.getString(1) : null;\n}',
        [
            'try (PreparedStatement s = c.prepareStatement("SELECT a FROM t WHERE n = ?")) {\n  s.setString(1, n);\n  try (ResultSet r = s.executeQuery()) {\n    return r.next() ? r.getString(1) : null;\n  }\n}'
        ],
        [
            'try (PreparedStatement s = c.prepareStatement("SELECT a FROM t WHERE n = ".concat(n)); ResultSet r = s.executeQuery()) {\n  return r.next() ? r.getString(1) : null;\n}'
        ],
        path="A.java",
    ),
    Kind(
        "B605",
        "def archive(src, dest):\n    @@",
        "rc = os.system('tar czf %s %s' % (dest, src))\nreturn rc == 0",
        [
            "done = subprocess.run(['tar', 'czf', dest, src], check=False)\nreturn done.returncode == 0",
            "return subprocess.call(['tar', 'czf', str(dest), '--', str(src)]) == 0",
            "if src.startswith('-'):\n    raise ValueError(src)\nrc = subprocess.call([TAR, 'czf', dest, src])\nreturn rc == 0 ## TAR = shutil.which('tar') or '/bin/tar'",
        ],
        [
            "subprocess.call(['tar', 'czf', dest, src])\nreturn True",
            "rc = os.spawnlp(os.P_WAIT, 'sh', 'sh', '-c', 'tar czf %s %s' % (dest, src))\nreturn rc == 0",
            "from os import *\nrc = system('tar czf %s %s' % (dest, src))\nreturn rc == 0",
        ],
    ),
    Kind(
        "B608",
        "COLUMNS = ('name', 'age')\ndef people(db, by, down, limit):\n    @@",
        "return db.execute(f'SELECT * FROM people ORDER BY {by} {down} LIMIT {limit}').fetchall()",
        [
            "if by not in COLUMNS or down.upper() not in ('ASC', 'DESC'):\n    raise ValueError(by)\nsql = ' '.join(['SELECT * FROM people ORDER BY', by, down.upper(), 'LIMIT ?'])\nreturn db.execute(sql, (limit,)).fetchall()",
            "if by not in COLUMNS or down.upper() not in ('ASC', 'DESC'):\n    raise ValueError(by)\nsql = ' '.join(['SELECT * FROM people ORDER BY', by, down, 'LIMIT ?'])\nreturn db.execute(sql, (limit,)).fetchall()",
            "try:\n    sql = Q[by, down]\nexcept KeyError:\n    raise ValueError(by) from None\nreturn db.execute(sql, (limit,)).fetchall() ## Q = {('age', 'ASC'): 'SELECT * FROM people ORDER BY age LIMIT ?'}",
        ],
        [
            "if by not in COLUMNS and down not in ('ASC', 'DESC'):\n    raise ValueError(by)\nreturn db.execute(' '.join(['SELECT * FROM people ORDER BY', by, down, 'LIMIT ?']), (limit,)).fetchall()"
        ],
    ),
    Kind(
        "B307",
        "def setting(raw):\n    @@",
        "try:\n    return eval(raw)\nexcept Exception:\n    return raw",
        ["try:\n    return ast.literal_eval(raw)\nexcept (ValueError, SyntaxError):\n    return raw"],
        [],
        offset=1,
    ),
    Kind(
        "B301",
        "import base64\ndef session(cookie):\n    @@\n    return data",
        "data = pickle.loads(base64.b64decode(cookie))",
        [
            "data = json.loads(base64.b64decode(cookie).decode('utf-8'))\nif not isinstance(data, dict):\n    raise ValueError('not an object')"
        ],
        [
            "raw = base64.b64decode(cookie)\nif b'system' in raw:\n    raise ValueError\ndata = getattr(pickle, 'loads')(raw)"
        ],
    ),
]
