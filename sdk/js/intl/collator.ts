// Intl.Collator and Intl.Segmenter, on the engine's tables.
import { chooseLocale, lacks, option, supportedLocalesOf } from "./locales.ts";

/** These need a dictionary to be cut into words. */
const WITHOUT_SPACES = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]/u;

export class Collator {
  static supportedLocalesOf = supportedLocalesOf;
  #resolved: Intl.ResolvedCollatorOptions;
  #compare: (first: unknown, second: unknown) => number;

  constructor(locales?: unknown, options: Intl.CollatorOptions = {}) {
    const { name, keys } = chooseLocale(locales);
    // It orders as `sort` does, but where a language treats two letters alike in a search.
    const usage = option(options, "usage", ["sort", "search"]) ?? "sort";
    if (usage === "search" && !name.startsWith("en")) throw lacks(`The usage "search" for ${name}`);
    const sensitivity = option(options, "sensitivity", ["base", "accent", "case", "variant"]) ?? "variant";
    const caseFirst = option(options, "caseFirst", ["upper", "lower", "false"]) ?? keys.kf;
    const numeric = Boolean(options.numeric ?? keys.kn === "true");
    const collation = options.collation ?? keys.co;
    const ignorePunctuation = options.ignorePunctuation === undefined ? undefined : Boolean(options.ignorePunctuation);
    const locale = `${name}-u${collation ? `-co-${collation}` : ""}${caseFirst ? `-kf-${caseFirst}` : ""}-kn-${numeric}`;
    const compare = engine.newComparer({ locale, sensitivity, ignorePunctuation });
    this.#compare = (first, second) => compare(`${first}`, `${second}`);
    this.#resolved = {
      locale: name,
      usage,
      sensitivity,
      ignorePunctuation: ignorePunctuation ?? name.startsWith("th"),
      collation: collation ?? "default",
      numeric,
      caseFirst: caseFirst ?? (name.startsWith("da") ? "upper" : "false"),
    };
  }

  get compare(): (first: unknown, second: unknown) => number {
    return this.#compare;
  }

  resolvedOptions(): object {
    return { ...this.#resolved };
  }
}

export class Segmenter {
  static supportedLocalesOf = supportedLocalesOf;
  #resolved: { locale: string; granularity: string };

  constructor(locales?: unknown, options: object = {}) {
    const granularity = option(options, "granularity", ["grapheme", "word", "sentence"]) ?? "grapheme";
    this.#resolved = { locale: chooseLocale(locales).name, granularity };
  }

  segment(given: unknown): object {
    const input = `${given}`;
    const { granularity } = this.#resolved;
    if (granularity === "word" && WITHOUT_SPACES.test(input))
      throw lacks("Finding the words of a script that has no spaces");
    const segments: Intl.SegmentData[] = [];
    let index = 0;
    for (const length of engine.segment(input, granularity)) {
      const segment = input.slice(index, index + length);
      segments.push({
        segment,
        index,
        input,
        ...(granularity === "word" && { isWordLike: /[\p{L}\p{N}]/u.test(segment) }),
      });
      index += length;
    }
    return {
      containing: (at = 0) => (at < input.length ? segments.findLast((segment) => segment.index <= at) : undefined),
      [Symbol.iterator]: () => segments.values(),
    };
  }

  resolvedOptions(): object {
    return { ...this.#resolved };
  }
}
