export type Currency = "EUR" | "USD" | "JPY" | "SEK" | "CHF";

export interface Invoice {
  branch: string;
  locale: string;
  currency: Currency;
  amount: number;
  due: `${number}-${number}-${number}`;
}
