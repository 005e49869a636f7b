import { MAX_OUTPUT_BYTES } from '../ports/script-runner.ts';

/**
 * The Python that forks a process for each call of one script, and runs the script there as `__main__`. It reads a call
 * a line from descriptor 4, and answers each with three lines: the process's id, its exit code, and its output.
 * With the argument `warm` it first does the script's imports, and exits if a call could tell that it had.
 */
export const LAUNCHER = `
import sys
# As in isolated mode, which itself would ignore PYTHONHASHSEED.
sys.path[:] = [entry for entry in sys.path if entry]
import _thread, atexit, binascii, gc, io, json, os, select, signal, time

TIME_OUT, CHANNEL = 3, 4
call = {'folder': os.getcwd()}
# A process that has left the script's group can hold its pipes open for good.
PIPE_GRACE_SECONDS = 1
# Importing these keeps nothing of the process, its folder or the time, but for what refresh() renews.
FORKABLE = """argparse asyncio base64 collections concurrent copy csv dataclasses datetime decimal enum fractions
    functools hashlib http ipaddress logging math pathlib random re socket ssl statistics string subprocess tempfile
    threading time traceback typing urllib uuid httpx prometheus_client requests urllib3 yaml""".split()
if sys.platform == 'linux':
    FORKABLE += ['numpy', 'pandas', 'scipy']

def show_where(thread, name):
    import itertools, traceback
    stack = traceback.extract_stack(sys._current_frames()[thread])
    lines = traceback.format_list(list(itertools.dropwhile(lambda frame: frame.filename != name, stack)))
    if lines:
        os.write(2, ''.join(['Traceback (most recent call last):\\n', *lines]).encode())

def end_when_told(thread, name):
    # Node writes to the pipe at the time-out. It closes when Node is gone, however it went.
    try:
        has_timed_out = os.read(TIME_OUT, 1)
    except OSError:
        return
    try:
        if has_timed_out:
            show_where(thread, name)
    finally:
        os.killpg(0, 9)

def set_clock():
    import random
    now = lambda: call['nowMs'] / 1000
    time.time = now
    time.time_ns = lambda: round(call['nowMs'] * 1000) * 1000

    def at_now(real):
        # Not a function, which would become a method in a class that holds it, as logging.Formatter does.
        class Reader:
            def __call__(self, seconds=None):
                return real(now() if seconds is None else seconds)

        return Reader()

    time.gmtime, time.localtime, time.ctime = map(at_now, (time.gmtime, time.localtime, time.ctime))
    strftime, asctime = time.strftime, time.asctime
    time.strftime = lambda pattern, moment=None: strftime(pattern, moment or time.localtime())
    time.asctime = lambda moment=None: asctime(moment or time.localtime())

    import datetime as module

    def stand_in(real, **methods):
        class Like(type):
            def __instancecheck__(cls, value):
                return isinstance(value, real) if cls is made else super().__instancecheck__(value)

            def __subclasscheck__(cls, other):
                return issubclass(other, real) if cls is made else super().__subclasscheck__(other)

        members = {name: classmethod(method) for name, method in methods.items()}
        members.update(__slots__=(), __module__='datetime', __qualname__=real.__name__)
        made = Like('datetime.' + real.__name__, (real,), members)
        return made

    today = lambda cls: cls.fromtimestamp(now())
    module.date = stand_in(module.date, today=today)
    module.datetime = stand_in(
        module.datetime,
        today=today,
        now=lambda cls, tz=None: cls.fromtimestamp(now(), tz),
        utcnow=lambda cls: cls.fromtimestamp(now(), module.timezone.utc).replace(tzinfo=None),
    )

def compile_script(path, *flags):
    with open(path, 'rb') as file:
        return compile(file.read(), call['fileName'], 'exec', *flags)

def first_imports(statements):
    # Only up to the first call, which might change the path, the environment or the filters of warnings.
    import ast
    for node in statements:
        if isinstance(node, ast.Import):
            yield from ((alias.name, []) for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module, [alias.name for alias in node.names]
        elif not isinstance(node, ast.FunctionDef) and any(isinstance(part, ast.Call) for part in ast.walk(node)):
            return
        elif isinstance(node, ast.Try):
            yield from first_imports(node.body)

def exit_quickly():
    # Python would now take apart every module, which costs as much as the rest of a call. Only the script's need go.
    has_daemon_threads = _thread._count() > 1
    if has_daemon_threads:
        return
    try:
        flush_files()
        del sys.modules['__main__']
        gc.collect()
        flush_files()
    except Exception:
        return
    os._exit(0)

def flush_files():
    made = [file for file in gc.get_objects() if type(file) in (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom)]
    for file in (sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__, *made):
        if not file.closed:
            file.flush()

def warm_up(path):
    import ast, importlib.util, random
    # Registered first, so it runs last.
    atexit.register(exit_quickly)
    noise, noise_end = os.pipe()
    os.dup2(noise_end, 1), os.dup2(noise_end, 2)
    draws = random.getstate()
    for name, members in first_imports(compile_script(path, ast.PyCF_ONLY_AST).body):
        package = name.partition('.')[0]
        if package in FORKABLE and importlib.util.find_spec(package):
            __import__(name, fromlist=members)
    if 'socket' in sys.modules:
        import encodings.idna
    code = compile_script(path)
    sys.stdout.flush(), sys.stderr.flush()
    if select.select([noise], [], [], 0)[0] or random.getstate() != draws:
        sys.exit(1)
    os.close(noise), os.close(noise_end)
    return code

def refresh():
    loaded = sys.modules.get
    if loaded('random'):
        loaded('random').seed(float(call['nowMs']) if 'nowMs' in call else None)
    if loaded('numpy.random'):
        loaded('numpy.random').seed()
    if loaded('tempfile'):
        loaded('tempfile').tempdir = None
    if loaded('logging'):
        loaded('logging')._startTime = time.time_ns() if sys.version_info >= (3, 13) else time.time()

def tell(**message):
    line = memoryview(json.dumps(message).encode() + b'\\n')
    while line:
        line = line[os.write(CHANNEL, line):]

def kill(pid):
    try:
        os.killpg(pid, 9)
    except OSError:
        pass

def supervise(pid, stdin, stdout, stderr, child_ended):
    unsent = memoryview(binascii.a2b_base64(call['input']))
    os.set_blocking(stdin, False)
    output = {stdout: bytearray(), stderr: bytearray()}
    reading, writing, deadline = [stdout, stderr], [stdin], None
    while deadline is None or (reading and time.monotonic() < deadline):
        wait = deadline and max(0, deadline - time.monotonic())
        readable, writable, _ = select.select([CHANNEL, child_ended, *reading], writing, [], wait)
        if CHANNEL in readable:
            kill(pid)
            sys.exit()
        if writable:
            try:
                unsent = unsent[os.write(stdin, unsent):]
            except BrokenPipeError:
                # A script need not read its input.
                unsent = None
            if not unsent:
                os.close(writing.pop())
        for pipe in output.keys() & readable:
            chunk = os.read(pipe, 65536)
            output[pipe] += chunk
            is_flood = len(output[pipe]) > ${MAX_OUTPUT_BYTES}
            if is_flood:
                kill(pid)
            if is_flood or not chunk:
                reading.remove(pipe)
        if child_ended in readable and os.read(child_ended, 64) and deadline is None:
            ended, status = os.waitpid(pid, os.WNOHANG)
            if ended:
                kill(pid)
                deadline = time.monotonic() + PIPE_GRACE_SECONDS
                tell(exitCode=os.WEXITSTATUS(status) if os.WIFEXITED(status) else None)
    for pipe in [*writing, *output]:
        os.close(pipe)
    tell(output=[binascii.b2a_base64(output[pipe]).decode() for pipe in (stdout, stderr)])

def serve():
    # Returns only in a forked process, with the script's code if that is compiled already.
    global call
    calls = open(CHANNEL, 'rb')
    call = json.loads(calls.readline())
    if 'nowMs' in call:
        set_clock()
    code = warm_up(os.path.join(call['folder'], call['fileName'])) if 'warm' in sys.argv else None
    child_ended, wake_up = os.pipe()
    os.set_blocking(wake_up, False)
    signal.set_wakeup_fd(wake_up)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    # Or each process would copy every page, only to look for garbage in it.
    getattr(gc, 'freeze', gc.collect)()
    while True:
        (its_stdin, stdin), (stdout, its_stdout), (stderr, its_stderr) = os.pipe(), os.pipe(), os.pipe()
        pid = os.fork()
        if pid == 0:
            break
        for pipe in (its_stdin, its_stdout, its_stderr):
            os.close(pipe)
        supervise(pid, stdin, stdout, stderr, child_ended)
        call = json.loads(calls.readline())
    os.setsid()
    tell(pid=os.getpid())
    calls.close()
    signal.set_wakeup_fd(-1)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    for number, pipe in enumerate((its_stdin, its_stdout, its_stderr)):
        os.dup2(pipe, number)
    for pipe in (child_ended, wake_up, stdin, stdout, stderr, its_stdin, its_stdout, its_stderr):
        os.close(pipe)
    return code

def launch():
    try:
        code = serve()
    except BaseException:
        if select.select([CHANNEL], [], [], 0)[0]:
            # Node may be gone, and have left the folder.
            import shutil
            shutil.rmtree(call['folder'], ignore_errors=True)
        os._exit(1)
    name, folder = call['fileName'], call['folder']
    os.chdir(folder)
    os.environ.update(HOME=folder, TMPDIR=folder)
    refresh()
    _thread.start_new_thread(end_when_told, (_thread.get_ident(), name))
    main = type(sys)('__main__')
    main.__file__ = name
    sys.modules['__launcher__'], sys.modules['__main__'] = sys.modules['__main__'], main
    sys.argv = [name]
    try:
        if not code:
            with open(name, 'rb') as file:
                code = compile(file.read(), name, 'exec')
        exec(code, main.__dict__)
    except SystemExit as stop:
        if repr(stop.code) not in ('0', 'None'):
            atexit.unregister(exit_quickly)
        raise
    except BaseException as error:
        import traceback
        traceback.print_exception(type(error), error, error.__traceback__.tb_next)
        atexit.unregister(exit_quickly)
        sys.exit(1)

launch()
`;
