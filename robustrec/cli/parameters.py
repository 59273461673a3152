"""Shows Typer a request's fields as a command's arguments and options."""

from collections.abc import Callable
from inspect import Parameter, Signature, signature
from typing import Annotated, Any, get_args

import typer

from robustrec.api.options import REQUIRED, Declaration, declarations


def taking(request: type) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """The decorated function gets the fields as keywords, beside any option that it declares itself."""
    declared = declarations(request)
    fixed = {each.name: each.command_line_default for each in declared if not each.option.on_command_line}

    def decorate(run: Callable[..., None]) -> Callable[..., None]:
        def command(**options: Any) -> None:
            run(**fixed, **options)

        parameters = [_parameter(each) for each in declared if each.option.on_command_line]
        parameters += [each for each in signature(run).parameters.values() if each.kind == each.KEYWORD_ONLY]
        command.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
        command.__name__, command.__doc__ = run.__name__, request.__doc__
        return command

    return decorate


def _parameter(declared: Declaration) -> Parameter:
    option, default = declared.option, declared.command_line_default
    # Whatever may be given as text is passed on as text, so that Python's checks and messages apply.
    accepted = get_args(declared.annotation) or (declared.annotation,)
    kind: Any = next(each for each in (str, int, float) if each in accepted)
    shown = {"metavar": option.metavar, "help": option.help, "rich_help_panel": option.group}
    flag = f"--{declared.name.replace('_', '-')}"
    return Parameter(
        declared.name,
        Parameter.KEYWORD_ONLY,
        default=Parameter.empty if default is REQUIRED else default,
        annotation=Annotated[
            list[kind] if option.repeatable else kind,
            typer.Argument(**shown) if option.positional else typer.Option(flag, **shown),  # type: ignore[call-overload]
        ],
    )
