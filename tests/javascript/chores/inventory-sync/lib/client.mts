import { setTimeout as sleep } from "node:timers/promises";

interface Page<T> {
  data: T[];
  next: string | null;
}

export class HttpError extends Error {
  constructor(readonly status: number, readonly attempts: number) {
    super(`HTTP ${status} after ${attempts} attempts`);
  }
}

export class ApiClient {
  constructor(private readonly base: string, private readonly warehouse: string, private readonly tries = 3) {}

  async request<T = unknown>(path: string, body?: object): Promise<T> {
    const url = new URL(path, this.base);
    url.searchParams.set("warehouse", this.warehouse);
    for (let attempt = 1; ; attempt++) {
      const res = await fetch(url, {
        method: body ? "POST" : "GET",
        headers: { accept: "application/json", ...(body && { "content-type": "application/json" }) },
        body: body && JSON.stringify(body),
        signal: AbortSignal.timeout(10_000),
      });
      if (res.ok) return (await res.json()) as T;
      // Exports appear with a lag, so a 404 is worth retrying too.
      if (attempt === this.tries) throw new HttpError(res.status, attempt);
      await sleep(10 * 2 ** attempt);
    }
  }

  async *paginate<T>(first: string): AsyncGenerator<T> {
    let next: string | null = first;
    while (next) {
      const page: Page<T> = await this.request(next);
      yield* page.data;
      next = page.next;
    }
  }
}
