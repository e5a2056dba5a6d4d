/** Maps within a map, so that one group is read or dropped without a look at the others. */
export class Grouped<Value> {
  readonly #groups = new Map<string, Map<string, Value>>();

  get(group: string, key: string): Value | undefined {
    return this.#groups.get(group)?.get(key);
  }

  values(group: string): Value[] {
    return [...(this.#groups.get(group)?.values() ?? [])];
  }

  set(group: string, key: string, value: Value): void {
    this.#groups.set(group, (this.#groups.get(group) ?? new Map<string, Value>()).set(key, value));
  }

  delete(group: string, key: string): void {
    const members = this.#groups.get(group);
    if (members?.delete(key) && members.size === 0) this.#groups.delete(group);
  }

  clear(group: string): void {
    this.#groups.delete(group);
  }
}
