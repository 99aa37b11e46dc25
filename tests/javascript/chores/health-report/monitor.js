const EventEmitter = require("events");

exports.Monitor = class Monitor extends EventEmitter {
  #probe;

  constructor(probe) {
    super();
    this.#probe = probe;
  }

  async check(names) {
    const failures = [];
    for (const name of names) {
      try {
        const health = await this.#probe(name);
        const failing = Object.keys(health.checks).filter((key) => !health.checks[key]);
        if (failing.length) throw new Error(`failing ${failing.join(", ")}`);
        this.emit("up", name, health);
      } catch ({ message }) {
        failures.push({ service: name, reason: message });
        this.emit("down", name, message);
      }
    }
    this.emit("done", failures);
  }
};
