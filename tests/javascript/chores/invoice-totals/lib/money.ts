import type { Currency } from "./types";

export interface Money {
  readonly value: number;
  readonly currency: Currency;
}

export namespace Money {
  export const of = (value: number, currency: Currency): Money => Object.freeze({ value, currency });

  export function format({ value, currency }: Money, locale: string): string {
    return new Intl.NumberFormat(locale, { style: "currency", currency }).format(value);
  }
}
