"""Random syntax trees of every shape that the grammar has. Most of them mean nothing."""

from fractions import Fraction

from mptalg import syntax as s

WORDS = ["a", "g", "X", "θ1", "for", "in", "if", "else", "implies", "of", "tree", "not sure", "a`b"]


class Programs:
    def __init__(self, rng):
        self.rng = rng

    def some(self, make, least=1):
        return tuple(make() for _ in range(self.rng.randint(least, least + 2)))

    def pick(self, *makers):
        return self.rng.choice(makers)()

    def name(self):
        return s.Name(self.rng.choice(WORDS), self.rng.random() < 0.1)

    def number(self):
        return s.Number(Fraction(self.rng.randint(-3, 30), self.rng.choice([1, 1, 2, 3, 1000])))

    def label(self, depth):
        return self.pick(self.name, lambda: s.Index(self.name(), self.several(depth)))

    def several(self, depth, least=1):
        return self.some(lambda: self.expression(depth), least)

    def clauses(self, depth, optional=True):
        def loop():
            return s.Loop(self.name(), self.expression(depth))

        if optional and self.rng.random() < 0.5:
            return ()
        return loop(), *self.some(
            lambda: self.pick(loop, lambda: s.Filter(self.expression(depth))), 0
        )

    def chain(self, depth):
        sides = self.several(depth, 2)
        return s.Chain(sides, tuple(self.rng.choice("<>=") for _ in sides[1:]))

    def bracket(self, make, depth, least):
        return self.pick(
            lambda: s.List(self.some(make, least)),
            lambda: s.Comprehension(make(), self.clauses(depth, optional=False)),
        )

    def constraint(self, depth):
        return self.pick(
            lambda: self.chain(depth), lambda: self.bracket(lambda: self.chain(depth), depth, 0)
        )

    def item(self, depth):
        rule = self.rng.random() < 0.2
        return s.Rule(*self.several(depth, 2)[:2]) if rule else self.expression(depth)

    def argument(self, depth):
        option = self.rng.random() < 0.2
        return s.Option(self.name(), self.expression(depth)) if option else self.item(depth)

    def arithmetic(self, depth):
        signs = self.rng.choice(["+-", "*/", "^"])
        operands = self.several(depth, 2)[: 2 if signs == "^" else None]
        # A ratio of two numbers is one number.
        operands = (
            (self.name(), *operands[1:]) if signs == "*/" and len(operands) == 2 else operands
        )
        return s.Arithmetic(operands, tuple(self.rng.choice(signs) for _ in operands[1:]))

    def logic(self, depth):
        word = self.rng.choice(["and", "or", "not", "implies"])
        return s.Logic(word, self.several(depth, 2)[: {"not": 1, "implies": 2}.get(word)])

    def expression(self, depth):
        if depth == 0 or self.rng.random() < 0.3:
            return self.pick(self.name, self.number, lambda: s.Name("t.1"), lambda: s.Text("# `x"))
        d = depth - 1

        def one():
            return self.expression(d)

        def negative():
            operand = one()
            return operand if isinstance(operand, s.Number) else s.Negative(operand)

        sign = self.rng.choice(["<", "<=", "==", "!=", ">=", ">"])
        return self.pick(
            lambda: s.Index(one(), self.several(d)),
            lambda: s.Choice(one(), one(), one()),
            lambda: s.Conditional(one(), one(), one()),
            lambda: s.Where(one(), self.some(lambda: self.constraint(d))),
            lambda: s.Call(self.name(), self.some(lambda: self.argument(d), 0)),
            lambda: self.bracket(lambda: self.item(d), d, 0),
            lambda: s.Range(one(), one()),
            lambda: s.Forest(self.some(lambda: s.NamedTree(self.label(d), one(), self.clauses(d)))),
            lambda: s.EquationSet(
                self.some(lambda: s.Equation(self.label(d), one(), self.clauses(d)))
            ),
            lambda: self.arithmetic(d),
            negative,
            lambda: s.Comparison(one(), sign, one(), self.pick(one, lambda: None)),
            lambda: self.logic(d),
        )

    def variable(self):
        return self.pick(
            lambda: s.Variable(self.name(), self.rng.choice(["tree", "parameter"])),
            lambda: s.Variable(self.name(), "category", self.name()),
            lambda: s.Variable(self.name(), "integer", values=range(1, 5)),
        )

    def declaration(self):
        return s.Declaration(self.rng.choice(["params", "categories"]), self.some(self.name))

    def program(self, depth):
        def one():
            return self.expression(depth)

        def statement():
            return self.pick(
                self.declaration,
                lambda: s.Let(self.name(), one(), self.some(self.name, 0)),
                lambda: s.NamedModel(self.label(1), one(), self.clauses(1)),
                lambda: s.Assertion(one()),
                lambda: s.Property(
                    self.name(), self.some(self.variable), self.pick(one, lambda: None), one()
                ),
            )

        if self.rng.random() < 0.3:
            return s.Program((*self.some(self.declaration, 0), s.NamedModel(None, one())))
        return s.Program(self.some(statement, 0))
