"""What ten times the range costs a family of models: python -m benchmarks.families"""

import time
import tracemalloc

from mptalg.api.files import text_contents

BIASES = "conditions({ tree old = D ? X : g ? X : Y tree new = g ? X : Y }, 1..n, vary = [g])"
# Each is read with n = 190 and n = 1,900, which is just within the limit on parameters.
FAMILIES = {
    "recursion": "let f(k) = Z if k > n else p[k] ? C[k] : f(k + 1) model m = f(1)",
    "choose": "model m = choose(g, [C[i] for i in 1..n])",
    "constants": "model m = choose([1/n for i in 1..n], [C[i] for i in 1..n])",
    "trees": "model m = { tree t[i] = D[i] ? X : g ? X : Y for i in 1..n }",
    "models": "model m[k] = p[k] ? X : Y for k in 1..n",
    "orders": f"model m = {BIASES} where [g[i] < g[i + 1] for i in 1..n - 1]",
    "formulas": f"model m = substitute({BIASES}, [g[i] -> k * g[1] for i in 2..n])",
    "rules": "let xs = [C[i] for i in 1..n] "
    "model m = replace(choose(g, xs), [X -> q ? X[1] : X[2] for X in xs])",
    "constrained recursion": "let part = a ? X : b ? Y : Z where a < b "
    "let f(k) = Z if k > n else p[k] ? part : f(k + 1) model m = f(1)",
}


def cost(text):
    """The least CPU seconds of three runs, and the peak of allocated bytes."""
    seconds = []
    for _ in range(3):
        start = time.process_time()
        text_contents(text)
        seconds.append(time.process_time() - start)
    tracemalloc.start()
    text_contents(text)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return min(seconds), peak


if __name__ == "__main__":
    for name, family in FAMILIES.items():
        (few, little), (many, much) = (cost(f"let n = {n} {family}") for n in (190, 1900))
        print(f"{name:22} {many:5.2f} s  time × {many / few:4.1f}  memory × {much / little:4.1f}")
