export enum StatusClass {
  Success = 2,
  Redirect,
  ClientError,
  ServerError,
}

export interface Hit {
  route: string;
  kind: StatusClass;
  ms: number;
}

const LINE = /"(?<method>[A-Z]+) (?<target>\S+) HTTP\/[\d.]+" (?<status>\d{3}) \d+ (?<ms>\d+)$/;

export function parseLine(line: string): Hit | undefined {
  const groups = LINE.exec(line)?.groups;
  if (!groups) return undefined;
  const path = groups.target.split("?")[0].replace(/\/\d+/g, "/:id");
  return { route: `${groups.method} ${path}`, kind: Math.floor(+groups.status / 100), ms: +groups.ms };
}
