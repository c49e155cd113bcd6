"""The `%%cgis` cells of Jupyter and IPython."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from cgis._program import BACKENDS, compile

if TYPE_CHECKING:
    from cgis._program import Program


def load_ipython_extension(shell: Any) -> None:
    """Teaches a shell `%%cgis`. Both `import cgis` and `%load_ext cgis` do that."""
    import keyword
    import shlex

    from IPython.core.error import UsageError
    from IPython.core.magic_arguments import MagicArgumentParser

    parser = MagicArgumentParser(prog="%%cgis")  # type: ignore[no-untyped-call]
    parser.add_argument("variable", nargs="?")
    parser.add_argument("--backend", choices=BACKENDS, default="auto")
    parser.add_argument("--device")

    def cgis(line: str, cell: str) -> Program:
        """%%cgis [VARIABLE] [--backend auto|wgpu|cpu] [--device TEXT]

        Compiles the cell, and puts the program into a variable. Unless that is
        given, it has the name after PROGRAM.
        """
        args = parser.parse_args(shlex.split(line))
        variable = args.variable
        if variable and (not variable.isidentifier() or keyword.iskeyword(variable)):
            raise UsageError(f"`{variable}` cannot be the name of a variable")
        # The empty line stands for that of the magic, so that lines count as in the cell.
        program = compile("\n" + cell, args.backend, args.device)
        shell.user_ns[variable or program.name] = program
        return program

    shell.register_magic_function(cgis, "cell")
