# /// script
# dependencies = ["sympy==1.14.0"]
# ///
import sympy as sp

x = sp.symbols("x")
print(sp.factor(x**3 - 1), sp.expand((x + 2) ** 3))
print(sp.solve(x**2 - 2 * x - 1, x))
print(sp.diff(sp.sin(x) * sp.exp(x), x), sp.integrate(x * sp.cos(x), x))
print(sp.simplify(sp.sin(x) ** 2 + sp.cos(x) ** 2), sp.limit(sp.sin(x) / x, x, 0))
print(sp.Matrix([[1, 2], [3, 4]]).inv(), sp.pi.evalf(30))
