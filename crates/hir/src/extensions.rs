//! The table of what `--strict` refuses, and how the language of 2007 does without it.

macro_rules! extensions {
    ($($extension:ident $subject:literal $substitute:literal)*) => {
        /// A construct that came after 2007.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Extension {
            $(#[doc = $subject] $extension,)*
        }

        impl Extension {
            /// What it is, as the subject of a sentence.
            pub(crate) const fn subject(self) -> &'static str {
                match self { $(Self::$extension => $subject,)* }
            }

            /// What to use in its place, as the object of "write".
            pub(crate) const fn substitute(self) -> &'static str {
                match self { $(Self::$extension => $substitute,)* }
            }
        }
    };
}

extensions! {
    Remainder "the operator `%`"
        "`a - a / b * b` for integers, and `a - flr(a / b) * b` for floats of one sign"
    CompoundAssignment "this assignment operator"
        "it in full, as in `a = a & b`"
    Counting "counting with `++` or `--`"
        "`i += 1` or `i -= 1`"
    Jump "leaving by `break`, `continue` or `return`"
        "a `bool` flag, and test it in the loop's condition or in an `if` around the rest"
    Vector "a vector made of variables or of other vectors"
        "the components one by one, as in `v.x = a; v.y = b;`"
    Swizzle "a swizzle or a field of an expression"
        "the value into a variable first, and pick from that"
    Argument "an expression or a swizzle as an argument"
        "the value into a variable first, and pass that"
    StepArgument "an expression or a swizzle as a kernel's argument"
        "the expression inside the procedure, and pass it iterators and `extern in` scalars"
    SizeArgument "a size as an argument"
        "an `extern in int` scalar that the host sets to the size, and pass that"
    Statement "this statement in CONTROL"
        "only `forall`, `show` and matrix steps here, and let the host repeat them and set the scalars"
    Swap "`swap`"
        "a `forall` that exchanges the elements, or let the host exchange the streams"
    Scan "`scan`"
        "a series of `forall`s, which join each element with the one 1, 2, 4, … places before it"
    FoldedValue "reducing anything but an iterator"
        "the values into an `intern` stream first, and reduce that"
    BlockReduction "a reduction into a stream"
        "a `forall` over the smaller stream, whose kernel loops over its block with `lookup`"
    ThirdDimension "a third dimension"
        "a 2-D stream, with the planes below each other"
    Indexing "indexing"
        "`lookup S: e<i>;`, in a procedure that has the position as a parameter"
    KernelSize "a size name in a procedure"
        "`_`, and pass the size as an `in int` parameter"
    CallAsValue "a call as a value"
        "the call as a statement, with a variable as its last argument"
    TemplateCall "calling a template without an `instance`"
        "`instance name<types> other;` in CODE, and call `other`"
    Constant "a named constant"
        "the value wherever it is used, or pass it as an `extern in` scalar"
    Conversion "a conversion by a type's name"
        "an assignment to a variable of that type, which converts too"
    DerivedSize "a derived size"
        "a number, or a size name of its own for the host to set"
    Array "an array"
        "a vector, a struct, or a stream"
    Matrix "a matrix type"
        "a struct of its rows"
    Type64 "a 64-bit type"
        "`float`, `int` or `uint`"
    Format "a stream's format"
        "the stream without one"
    Element "an index into a value"
        "a swizzle or a mask, such as `v.y`"
    VectorChoice "`?:` with a vector as its condition"
        "a dynamic mask, as in `r = b; r:condition = a;`"
    LocalConstant "`const` in a procedure or in CONTROL"
        "a variable"
    CombiningWriteback "a combining writeback"
        "a kernel in which each element collects its own values, or a reduction"
    Border "naming a border"
        "a `lookup` at positions that the calling procedure has brought into the stream"
    Store "a store"
        "`writeback S: value<i>;`, at the end of a procedure"
    InPlace "`inplace`"
        "`inout`, and keep what is stored in variables until the `writeback`"
    InlineKernel "a kernel written in a `forall`"
        "a procedure, and call that"
    Counter "a `forall` over counters"
        "a `forall` over a stream of that size, and pass `indexX`"
    SingleElement "reading a stream by index in CONTROL"
        "a procedure that takes the stream, and has a `lookup`"
    OutputRead "reading `extern out` data"
        "`extern inout`, or `intern` if the host does not need it"
    Sort "`sort`"
        "a sorting network of `forall`s, or let the host sort"
    Steps "a procedure of steps"
        "its steps in CONTROL, wherever it is called"
    ScheduleHint "a schedule hint"
        "the kernel without it"
    Print "`print`"
        "the values to an `extern out` stream, and let the host print that"
    Assert "`assert`"
        "the condition to an `extern out` stream, and let the host test that"
}
