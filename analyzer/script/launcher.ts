/** The Python that runs a script as `__main__`. Its arguments are the file's name and, if there is one, the time in ms. */
export const LAUNCHER = `
import sys
# As in isolated mode, which itself would ignore PYTHONHASHSEED.
sys.path[:] = [entry for entry in sys.path if entry]
import _thread, os

def show_where(thread, name):
    import itertools, traceback
    stack = traceback.extract_stack(sys._current_frames()[thread])
    lines = traceback.format_list(list(itertools.dropwhile(lambda frame: frame.filename != name, stack)))
    if lines:
        os.write(2, ''.join(['Traceback (most recent call last):\\n', *lines]).encode())

def end_when_told(folder, thread, name):
    # The parent writes to the pipe at the time-out. It closes when the parent is gone, however it went.
    try:
        has_timed_out = os.read(3, 1)
    except OSError:
        return
    try:
        if has_timed_out:
            show_where(thread, name)
        else:
            import shutil
            shutil.rmtree(folder, ignore_errors=True)
    finally:
        os.killpg(0, 9)

def set_clock(now_ms):
    import random, time
    random.seed(now_ms)
    now = now_ms / 1000
    time.time = lambda: now
    time.time_ns = lambda: round(now_ms * 1000) * 1000

    def at_now(real):
        # Not a function, which would become a method in a class that holds it, as logging.Formatter does.
        class Reader:
            def __call__(self, seconds=None):
                return real(now if seconds is None else seconds)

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

    today = lambda cls: cls.fromtimestamp(now)
    module.date = stand_in(module.date, today=today)
    module.datetime = stand_in(
        module.datetime,
        today=today,
        now=lambda cls, tz=None: cls.fromtimestamp(now, tz),
        utcnow=lambda cls: cls.fromtimestamp(now, module.timezone.utc).replace(tzinfo=None),
    )

def launch(name, now_ms=None):
    _thread.start_new_thread(end_when_told, (os.getcwd(), _thread.get_ident(), name))
    if now_ms:
        set_clock(float(now_ms))
    with open(name, 'rb') as file:
        source = file.read()
    main = type(sys)('__main__')
    main.__file__ = name
    sys.modules['__launcher__'], sys.modules['__main__'] = sys.modules['__main__'], main
    sys.argv = [name]
    try:
        exec(compile(source, name, 'exec'), main.__dict__)
    except SystemExit:
        raise
    except BaseException as error:
        import traceback
        traceback.print_exception(type(error), error, error.__traceback__.tb_next)
        sys.exit(1)

launch(*sys.argv[1:])
`;
