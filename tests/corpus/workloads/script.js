// The workload of QuickJS: a little of each thing that scripts do.
/* global report */
"use strict";

let state = 1;
function below(bound) {
  state = (Math.imul(state, 1103515245) + 12345) | 0;
  return (state >>> 8) % bound;
}
const list = (length, make) => Array.from({ length }, (_, i) => make(i));
const vocabulary = list(600, () => list(2 + below(7), () => "eetaoinshrdlcu"[below(14)]).join(""));
const word = () => vocabulary[below(1 + below(vocabulary.length))];

class Tree {
  constructor(key) {
    this.key = key;
    this.left = this.right = null;
  }
  static insert(tree, key) {
    if (!tree) return new Tree(key);
    if (key < tree.key) tree.left = Tree.insert(tree.left, key);
    else if (key > tree.key) tree.right = Tree.insert(tree.right, key);
    return tree;
  }
  *[Symbol.iterator]() {
    if (this.left) yield* this.left;
    yield this.key;
    if (this.right) yield* this.right;
  }
}

const parts = {
  trees() {
    let tree = null;
    for (let i = 0; i < 3000; i++) tree = Tree.insert(tree, below(100000));
    return [...tree];
  },
  sieve() {
    const composite = new Uint8Array(50000);
    const primes = [];
    for (let i = 2; i < composite.length; i++) {
      if (composite[i]) continue;
      primes.push(i);
      for (let j = i * i; j < composite.length; j += i) composite[j] = 1;
    }
    return primes;
  },
  mandelbrot() {
    return list(48 * 48, (i) => {
      const cx = (i % 48) / 16 - 2, cy = Math.floor(i / 48) / 16 - 1.5;
      let x = 0, y = 0, steps = 0;
      for (; steps < 60 && x * x + y * y < 4; steps++) {
        const next = x * x - y * y + cx;
        y = 2 * x * y + cy;
        x = next;
      }
      return steps;
    });
  },
  words() {
    const text = list(4000, word).join(" ");
    const counts = new Map();
    for (const each of text.split(" ")) counts.set(each, (counts.get(each) ?? 0) + 1);
    return [
      [...counts].sort(([a, m], [b, n]) => n - m || (a < b ? -1 : 1)),
      text.replace(/\b([aeiou])(\w*?)[st]\b/g, (_, first, rest) => rest + first.toUpperCase()),
      text.match(/(\w)\1\w*|\b(?:th|sh|ch)\w+/g),
    ];
  },
  json() {
    const records = list(800, (id) => ({ id, name: word(), tags: list(below(4), word) }));
    const copies = JSON.parse(JSON.stringify(records, null, 1));
    return JSON.stringify(copies.filter((r) => r.tags.length).map((r) => ({ ...r, [r.name]: 1 })));
  },
  compiler() {
    const expression = (depth) =>
      depth ? `(${expression(depth - 1)} ${"+-^|&"[below(5)]} ${expression(below(depth))})`
            : ["a", "b", "o.x", below(100)][below(4)];
    const body = () =>
      `const o = { x: a }; for (let i = 0; i < 3; i++) b = ${expression(6)}; return b;`;
    return list(200, (i) => new Function("a", "b", body())(i, 7));
  },
  cycles() {
    let caught = 0;
    for (let i = 0; i < 6000; i++) {
      const node = { i, get: () => node.i };
      try {
        if (node.get() % 9 === 0) throw new RangeError(`node ${i}`);
      } catch (error) {
        caught += error.message.length;
      }
    }
    return caught;
  },
};
for (const [name, run] of Object.entries(parts)) report(name, run());
