/** Where the answers and events of either version have their task's id. */
const ID_PATH = /^(result,)?(task,id|\w+Update,taskId)$|^result,(id|taskId)$/;

/**
 * Skims an answer that cannot be read whole for its task's id. It follows the nesting, since a caller could put
 * another's id in a payload that the answer repeats.
 */
export class TaskIdFinder {
  id: string | undefined;
  #keys: string[] = [];
  #depth = 0;
  /** The start of the latest string. */
  #text = '';
  #isInString = false;
  #isEscaped = false;
  #isValue = false;

  write(bytes: Uint8Array): this {
    for (let at = 0; at < bytes.length && !this.id; at++) {
      const byte = bytes[at] as number;
      if (!this.#isInString) this.#takeMark(byte);
      else if (byte === 34 && !this.#isEscaped) this.#endString();
      else if (this.#depth <= 3 && this.#text.length < 200) this.#text += String.fromCharCode(byte);
      this.#isEscaped = byte === 92 && !this.#isEscaped;
    }
    return this;
  }

  #takeMark(byte: number): void {
    if (byte <= 32) return;
    this.#isInString = byte === 34;
    if (this.#isInString) this.#text = '';
    else this.#isValue = byte === 58;
    // Setting this bit makes a bracket a brace.
    const opens = (byte | 32) === 123;
    this.#depth += opens ? 1 : (byte | 32) === 125 ? -1 : 0;
    if (this.#depth <= 3 && (opens || byte === 58)) this.#keys[this.#depth] = opens ? '' : this.#text;
  }

  #endString(): void {
    this.#isInString = false;
    const isId = this.#isValue && this.#depth <= 3 && ID_PATH.test(this.#keys.slice(1, this.#depth + 1).join());
    if (isId && /^[ -[\]-~]{1,199}$/.test(this.#text)) this.id = this.#text;
  }
}
