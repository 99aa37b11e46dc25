// What the parts of the library know of the run. While the snapshot is being made, there is none.

export const state = {
  hasStarted: false,
  isMain: false,
  isProject: false,
  workspace: "/",
  cwd: "/",
  hasShell: false,
  tellsOfVariables: false,
  /** The absolute paths of the script and its siblings. */
  ownFiles: new Set<string>(),
  /** As `TZ` has it. */
  timeZone: "UTC",
};

export function setTimeZone(name: string): void {
  state.timeZone = name;
  engine.setLocalZone(name);
}
