import { describeProblem, InputError, type Problem } from '../../../platform/problems.ts';
import { Secrets } from '../../../platform/secrets.ts';
import { type Acceptance, acceptanceOf } from '../../model/accept.ts';
import type { FileKey, Note } from '../../model/scenario.ts';
import { ReadInput, secretsIn } from '../secrets/secrets.ts';

export type BeforeReading = (file: FileKey) => void;
export type Place = Omit<Problem, 'message'>;

const idOf = (place: Place) => describeProblem({ ...place, message: '' });

/** Undefined where `read` throws `InputError`. */
export function unlessRefused<Content>(read: () => Content): Content | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof InputError) return undefined;
    throw error;
  }
}

/** All that reading has turned up so far: problems, which refuse the input, and notes, which do not. */
export class Findings {
  /** The keys that named files, in the order that those were read. */
  readonly fileKeys: FileKey[] = [];
  readonly simOnly: Problem[] = [];
  readonly input = new ReadInput();
  accept: readonly Acceptance[] = [];
  private readonly paths = new Set<string>();
  private readonly problems = new Map<string, Problem>();
  private readonly causes = new Map<string, Problem>();
  private readonly closedPlaces = new Set<string>();
  private readonly notesByMessage = new Map<string, Note>();

  /** `beforeReading` may refuse a file, by throwing `InputError`. */
  constructor(
    private readonly mainFile: string,
    private readonly beforeReading: BeforeReading = () => {},
  ) {}

  /** Every file and folder that has been read or looked for. */
  get namedFiles(): string[] {
    return [...this.paths];
  }

  /** Records a path, and gives it back. One with no `key` is read by a chart or an overlay. */
  willRead(path: string, about: Partial<FileKey> = {}): string {
    if (about.key) this.fileKeys.push({ key: about.key, path });
    else if (this.paths.has(path)) return path;
    this.paths.add(path);
    this.beforeReading({ key: [], ...about, path });
    return path;
  }

  get notes(): Note[] {
    const notes = [...this.notesByMessage.values()];
    // An entry of `accept` is pasted from a report, so it must match a subject as a report shows it.
    return notes.some(({ subject }) => subject) ? Secrets.of([this]).hideIn(notes) : notes;
  }

  /** Whether the scenario says that this warning does not hold, so that the run goes on as if it did not. */
  isAccepted(code: string, subject: string): boolean {
    return acceptanceOf(this.accept, { code, subject }) !== undefined;
  }

  secrets(): string[] {
    return secretsIn(this.input);
  }

  add(problem: Problem): void {
    if (!this.closedPlaces.has(idOf(problem))) this.problems.set(describeProblem(problem), problem);
  }

  /** Drops later problems at this place, which could only follow from the one it has. */
  close(place: Place): void {
    this.closedPlaces.add(idOf(place));
  }

  note(level: Note['level'], code: string, message: string, about?: Pick<Note, 'dataSource' | 'subject'>): void {
    this.notesByMessage.set(message, { code, level, message, ...about });
  }

  /** A fault of the cluster from which other problems may follow. */
  addCause(problem: Problem): void {
    this.causes.set(describeProblem(problem), problem);
  }

  /** Every problem by file and line: any causes first, and then the main file's. */
  refusal(): InputError {
    const secrets = Secrets.of([this]);
    const problems = secrets.hideIn([...this.problems.values()]);
    const files = [...new Set([this.mainFile, ...problems.map(({ file }) => file)])];
    return new InputError([
      ...secrets.hideIn([...this.causes.values()]),
      ...problems.sort(
        (a, b) =>
          files.indexOf(a.file) - files.indexOf(b.file) ||
          (a.line ?? 0) - (b.line ?? 0) ||
          (a.column ?? 0) - (b.column ?? 0),
      ),
    ]);
  }

  throwIfAnyProblem(): void {
    if (this.problems.size + this.causes.size > 0) throw this.refusal();
  }
}
