//! The table of diagnostic codes, with the texts of `cgis explain`.

use crate::Severity;

macro_rules! codes {
    ($($code:ident $name:literal $severity:ident $summary:literal $explanation:literal)*) => {
        /// The kind of a diagnostic. Scripts rely on its name.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Code {
            $(#[doc = $summary] $code,)*
        }

        impl Code {
            /// Every code.
            pub const ALL: &[Self] = &[$(Self::$code),*];

            /// The name that messages and scripts use.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$code => $name,)* }
            }

            /// The usual severity.
            pub const fn severity(self) -> Severity {
                match self { $(Self::$code => Severity::$severity,)* }
            }

            /// What it means, in one sentence.
            pub const fn summary(self) -> &'static str {
                match self { $(Self::$code => $summary,)* }
            }

            /// The rule in full, and what to do about it.
            pub fn explanation(self) -> &'static str {
                match self { $(Self::$code => $explanation.trim_start_matches('\n'),)* }
            }
        }
    };
}

impl Code {
    /// The code of that name.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|code| code.name() == name)
    }
}

codes! {
Syntax "syntax" Error "The text does not follow the grammar." "
A program has a header and three sections, in this order:

    PROGRAM name;
    INTERFACE    // structs and data
    CODE         // procedures
    CONTROL      // forall steps

Much of CGiS looks like C, but logic is spelled `and`, `or` and `not`; `max` and
`min` stand between their operands; numbers have no suffixes; and a procedure
gives its results through `out` parameters. The other faults of a declaration,
procedure or step are held back until its syntax is fixed."

BadLiteral "bad-literal" Error "A number does not fit its type, or an integer is divided by a constant zero." "
A literal's own spelling decides its type. `42` is an `int` and ends at 2147483647;
`0x2A` is a `uint` and ends at 0xFFFFFFFF; `4.2` is a `float` and ends near 3.4e38.
Where an expression of literals alone is converted to a 64-bit type, they are `long`,
`ulong` and `double` instead, and need only fit those:

    long big = 5000000000;
    long more = long(i) * 5000000000;    // with the `int` i alone, it would not fit

An integer `/` or `%` whose divisor is a constant with a zero component is refused
too. At run time `x / 0` is `x`, and `x % 0` is 0."

UnknownName "unknown-name" Error "No value, type, procedure or field of this name is visible here." "
A procedure sees its parameters, its locals and the constants. It never sees the
data or the sizes of INTERFACE: pass them as arguments.

    procedure scale(in float gain, inout float x) { x *= gain; }
    forall (x in Samples) scale(gain, x);

A kernel that is written in a `forall` sees them all. A local is visible from the end
of its declaration to the end of its block, and a constant can use only the constants
before it."

DuplicateName "duplicate-name" Error "A name is declared where it already means something." "
Nothing shadows in CGiS. A local cannot reuse the name of a parameter, of a constant
or of a local around it; an iterator cannot reuse that of a global or a size.
Rename one of the two.

Procedures, types and values do not clash with each other, and a name is free again
once its block has ended. Imported names count as the program's own."

Recursion "recursion" Error "A procedure calls itself, or a struct holds itself." "
Kernels have no call stack and no pointers, so neither calls nor structs may form a
cycle, however long. Turn the recursion into a loop; for linked data, keep the
nodes in a stream and store their positions as `int`s.

A procedure of steps may reach itself, but only under an `if` or `else` whose condition
has sizes and constants alone, or after such an `if` that always returns."

TypeMismatch "type-mismatch" Error "A value's type does not fit its place." "
Operators and assignments convert between the number types, and repeat a single
number across a vector. An assignment also fills an array with one number, and converts
a matrix to the other precision. Nothing else converts: a `bool` is no number, a vector
does not change its width, arrays match exactly, and structs match only by name.

    int n = int(flag);       // bool to number
    bool some = n != 0;      // number to bool
    float2 flat = v.xy;      // a narrower vector

Arguments are stricter: unless it is a constant or a size, an argument has exactly
its parameter's type. A stream is not a value; reach its elements with an iterator
or by index.

Arrays take no operators. Matrices take `+`, `-`, and `*` and `/` by one number; their
product is `m \\ v`, never `m * v`."

BadSwizzle "bad-swizzle" Error "The letters after a dot pick no components of this value." "
A swizzle is one to four letters, all from `xyzw` or all from `rgba`, each naming a
component that the vector has: `v.zyx`, `colour.rrr`. A single number has no
components, and needs none, since it repeats by itself: `float3 grey = level;`.
A vector written as a constant cannot be swizzled; write the components you want."

BadMask "bad-mask" Error "The target of an assignment has a wrong mask." "
A static mask writes some components: `v.xz = e`. Its letters keep the order of
`xyzw` or `rgba`, and none comes twice; to reorder, swizzle the right side.

A dynamic mask writes the components for which a `bool` variable of the same width
is true: `v:inside = e`. It goes with `=` alone, and not with a static mask."

BadArray "bad-array" Error "The length of an array is not a constant `int` of at least 1." "
An array has the same length in every run, so the length is an `int` made of
literals and constants. A parameter, a size or a variable cannot give it.

    const int TAPS = 2 * 3 + 1;
    float weights[TAPS];

For data whose size the host chooses, declare a stream: `float weights<N>`."

BadIndex "bad-index" Error "An index into an array, a vector or a matrix is not one integer, or is surely outside." "
An index is one `int`, `uint`, `long` or `ulong`, and counts from 0. Convert a
`float` first, with `int(x)`. Each index has brackets of its own: `m[row][column]`.

A constant index outside is refused. At run time, a read outside takes the nearest
element and a write outside does nothing; `cgis run --checked` reports both."

BadCall "bad-call" Error "A call has the wrong number or kind of arguments." "
A call gives one argument for each parameter. Those for `out` and `inout`
parameters are variables, their fields or their elements, since a swizzle, an
expression or `S[i]` cannot take a result.

A call is a value only if the procedure's last parameter is an `out` value and all
others are `in`; the last argument is then left off. Built-in functions and
conversions take one argument, and `indexX` and its kin take an iterator whose
stream has that axis. `print` and `assert` are statements, not values.

A procedure of steps is called as a step, and any other procedure is not. `sort` takes
a 1-D stream of single numbers, and then other 1-D streams."

Alias "alias" Error "One call writes the same variable through two arguments." "
Results are copied back when a call ends, so two `out` or `inout` arguments that
overlap would race for one place. Use a second variable. Different fields of a
struct do not overlap, and a variable may be both read and written by one call.

Elements of an array overlap only where the text shows it, as in `f(a[i], a[i])` or
`f(a, a[i])`. If `a[i]` and `a[j]` meet at run time, the later argument's result stays."

Flow "flow" Error "Data is read or written against its declared direction." "
`in` data is only read, and a kernel's `out` stream is only written. All other data
allows both. That holds for whatever the data is passed on to as well. Change the
declaration if the program really needs both.

An `inplace` parameter takes a stream that can be read and written, and has no format.
It is handed on as `inplace` or `in`, and no other parameter is handed on as `inplace`.

Within a `forall`, all positions share the scalars and the variables of CONTROL, so only
a reduction can write one. A `const`, a size, a counter and a position are never written."

StatementOrder "statement-order" Error "A gather, lookup or writeback is out of its place." "
A procedure's body has four parts, each of which may be empty: gathers, lookups,
ordinary statements, writebacks. So has a kernel in a `forall`. The three special
statements stand directly in the body, never in a block, a branch or a loop. The read
`S[i]` and the store `S[i] = e` do the work of the last two, and stand anywhere."

BadGather "bad-gather" Error "A gather has no stream to take neighbours from." "
`gather p: left<-1,0>;` reads a neighbour of the element that `p` stands for. So
`p` is an `in` or `inout` value parameter, the procedure is called from a `forall`,
and the argument for `p` is an iterator or a field of one. There is one offset for
each dimension of the stream, and they are not all zero: that element is `p` itself.

A kernel that is written in a `forall` gathers from its iterators itself, and calls no
procedure that gathers. To read at computed positions, index the stream: `S[x, y]`."

BadLookup "bad-lookup" Error "A lookup or an index does not name one element of a stream." "
`S[i, j]` reads a stream at one number for each dimension, and `S[p]` at a vector of
them. A `float` rounds down. A position outside the stream reads the nearest element,
unless the parameter names another border: `wrap`, `mirror` or `zero`.

`lookup S: v<i,j>;` does the same, at positions that are parameters of the procedure.
An array, a vector or a matrix takes an index too, but a single number or a struct
does not."

BadWriteback "bad-writeback" Error "A store or a writeback is of a kind, or in a place, that is not allowed." "
`S[i, j] = e;` stores a value in a stream, and so does `writeback S: v<i,j>;`. Only
kernels store. A store outside the stream does nothing, unless its border is `wrap`.

With `+=`, `-=`, `min=` or `max=`, the value is combined with the element. Other
operators and dynamic masks need an `inplace` parameter. One call, with all that it
calls, keeps to one kind of store on a stream or on each field of it, and `-=` counts
as `+=`. A stream with a format takes only plain stores."

StreamReuse "stream-reuse" Error "One step reaches the same stream in two ways that clash." "
A `forall` iterates over a stream once; pass the one iterator twice if you need to.
A call takes a stream for one stream parameter only; make that parameter `inout` to
read and write it. A stream that a kernel stores to cannot also be written through an
iterator. A stream that goes to an `inplace` parameter is not iterated over, nor used in
any other way. Different fields of a struct stream count as different streams.

`swap` and `sort` take streams that differ. So does a procedure of steps, unless it only
reads both."

BadReduction "bad-reduction" Error "A reduction has the wrong shape, or is called in the wrong way." "
A reduction has two parameters of one type, an `in` value and the `reduce` result,
and has no gather, lookup, writeback, `print` or `assert`, even in what it calls. Only
a `forall` or a `scan` whose body is calls alone can call it:

    procedure add(in float e, reduce float sum) { sum += e; }
    forall (e in Samples) add(e, total);

The result starts as the first element. Elements are joined in any grouping, though
never out of order, so the operation has to be associative. Over counters, the result
goes into a scalar or a variable. `scan x`, `y` and `z` need streams with that axis."

BadMatrix "bad-matrix" Error "An operand of a matrix step is not declared as a matrix or a vector." "
`matvecmul(A, v, r)` and `matmatmul(A, B, C)` work on `float` streams that say what
they are, with the number of columns first:

    extern in  float A<K,M> : matrix, v<K> : vector;
    extern out float r<M> : vector;"

BadShow "bad-show" Error "`show` is given something that is no picture, or stands twice." "
A program has at most one `show`, which stands in CONTROL itself and displays a stream of
numbers, `bool`s or vectors. For a struct stream, show one of its fields. To look at
other streams, make them `extern out`."

BadImport "bad-import" Error "An imported file is missing, is no fragment, or imports itself." "
The path of an `import` is relative to the file that holds it. The file is a
fragment: globals if it is imported in INTERFACE, code items if in CODE, with no
header or sections. Fragments may import others, but not in a circle.

While an import fails, unknown names are not reported, as they may be in that file."

BadTemplate "bad-template" Error "A template's type variables cannot be filled in." "
`instance pick<float3> pick3;` makes a procedure from a template, and needs one type
for each type variable. A template can also be called directly, if each variable is
the type of some parameter that gets an argument; the first such argument decides."

BadPacking "bad-packing" Error "A stream's channels, packing group or format cannot be laid out." "
`: packing(2) GB` puts a stream into two channels of group 2. The letters come from
`RGBA`, in that order, one for each component of the type; a struct, an array or a
matrix takes none. The streams of a group lie side by side, so they have one size and no
channel in common.

In their place, a stream of numbers, `bool`s or vectors may name a format:

    float    unorm8, unorm16, half
    int      uint8, uint16, int8, int16
    uint     uint8, uint16
    bool     uint8"

PackingCopy "packing-copy" Warning "On the chosen GPU of 2007, a call needs extra copies of its textures." "
This is a note that editors give; the program is sound. A kernel of 2007 writes
whole RGBA textures, and only so many at once: one on NV30, four on NV40, and
eight on G80.

A call that writes more needs copy kernels. Split it, or write fewer components.

A call that writes a part of a texture needs a compensation copy: it must read
the rest, only to write it back. That rest is another stream, or a free channel of
a packing group. `#HINT(no_texture_reuse)` says that free channels need no keeping.
`cgis pack` shows all textures and calls."

SizeMismatch "size-mismatch" Error "Sizes that have to agree do not, or a size is less than 1." "
The streams of one `forall` have the same dimensions and sizes, and each step ties
the sizes that it joins for the whole program: once `N` has met 4, it cannot meet 8.
Matrix steps, `swap` and packing groups tie sizes too. What the text leaves open is
checked against the data before a run starts.

To read a stream of another size, read it by index, as in `S[i]`."

ProfileUnsupported "profile-unsupported" Error "The chosen GPU of 2007 cannot do this." "
    NV30    no loops, bit operations or writebacks
    NV40    no bit operations or writebacks; `max_count` up to 65536
    G80     no writebacks

A store counts as a writeback. None has arrays, matrix types, 64-bit types, formats,
`sort` or procedures of steps. The profiles that run programs, `wgpu` and `cpu`, have
none of these limits."

Extension "extension" Error "This is not part of the language of 2007, and the check is strict." "
Indexing, stores, arrays, constants, calls as values, `%`, `break`, control flow in CONTROL, `scan`,
volumes and the other additions are allowed by default. `--strict`, or the `strict`
setting of an editor, refuses them, to keep a program within the original language.
Each message says how that language does without the construct. The arguments of a
call are names and their fields there, so even `f(v.x)` needs a variable for `v.x`."

Precedence "precedence" Warning "`~` takes in more than it would in C." "
`~` binds more loosely than arithmetic, shifts, comparisons, `max` and `min`, so
`~a + 1` is `~(a + 1)`. Write the parentheses that you mean."

LossyArgument "lossy-argument" Warning "A procedure of the library drops digits of this argument." "
The keys and seeds of `std/random.cgish` are integers. A float is rounded down, so
`random(0.1, 0)` and `random(0.7, 0)` are one number. Pass a position, or the float's
bits: `random(float_to_bits(u), seed)`.

`indexed` holds a `float`, which rounds doubles, and integers beyond 16777216. So
`argmax` may take near values for equal, and pick the wrong one. `indexed_int`,
`indexed_double` and their kin are exact.

If the rounding is meant, write it: `int(u)` or `float(n)`."

Unassigned "unassigned" Warning "A variable may be read, or an `out` parameter left, before it has a value." "
Locals and `out` parameters start as zero or `false`, so the program is well defined,
but the omission is often a slip. Give the variable a first value. If a parameter
is meant to keep its old value on some path, declare it `inout`.

An array counts as assigned once it has been written at an index that varies, as in a loop."

Unused "unused" Warning "Something is declared and never used." "
Remove it, or start its name with an underscore to say that this is intended.
Iterators, and whatever comes from an imported file, are never reported."

IntegerDivision "integer-division" Warning "A quotient of integer constants loses its fraction, and then becomes a float." "
`/` on two integers gives an integer, wherever the result goes. So `4 / 9 * x` is
`0 * x`. Write one operand as a float, as in `4.0 / 9 * x`. If the whole part is
meant, say so: `int(4 / 9)`."

Unsigned "unsigned" Warning "An unsigned value is used as if it were signed, or the other way round." "
When a `uint` meets an `int`, it becomes an `int`, and values from 2147483648 on turn
negative. That changes `/`, `%`, comparisons, `min` and `max`: `hash % 10` can be
negative. Convert the other operand, as in `hash % uint(10)`, or write `int(hash)` if
the signed value is meant.

The `abs` of a signed integer is unsigned, so `-abs(i)` and `abs(i) - abs(j)` are never
negative; they wrap around. Write `int(abs(i))`."

StaleRead "stale-read" Warning "A kernel reads a stream that it has stored to, and gets the old value." "
Reads see the data as it was before the call, even after a store by the same position:

    S[i] = 1;
    x = S[i];      // not 1, but what S[i] was before

Keep the value in a variable, or declare the parameter `inplace`, whose reads see the
position's own stores. If the old value is meant, read it before the store."

EndlessLoop "endless-loop" Warning "Nothing in a kernel's loop can end it." "
The loop changes nothing that its condition reads, and has no `break` or `return`. So
once it starts, it never ends. The usual cause is a missing `i++`, or a step that
counts the wrong variable. A store does not change what a condition reads from a
stream, unless that stream is `inplace`."

HintUnknown "hint-unknown" Warning "A hint or its profile has a name that is not known." "
The hints are `no_texture_reuse`, `force_conversion`, `no_conversion`, `max_count`,
`force_inline`, `never_inline` and `no_FBO`, and for schedules `threads`, `per_thread`,
`tile`, `no_tiles`, `private_bins`, `no_private_bins`, `share_loop` and `sweeps`, in
exactly this letter case. A prefix is one of `wgpu`, `cpu`, `NV30`, `NV40`, `G80`,
`CUDA`, `SSE` and `AltiVec`, in any case. An unknown hint is ignored."

HintMisplaced "hint-misplaced" Warning "A hint stands where it has nothing to apply to." "
A hint follows the head of its construct, rather than standing before it:

    procedure shade(in float x, out float y) #HINT(force_inline) { … }
    if (x > 0) #HINT(force_conversion) y = x;
    while (y > 1) #HINT(max_count=32) y /= 2;
    forall (a in A) #HINT(threads=128) a *= 2;

`no_texture_reuse` stands by itself in INTERFACE. A misplaced hint is ignored."

HintValue "hint-value" Error "A hint lacks its number, or has one that it does not take." "
`max_count`, `threads`, `per_thread`, `tile`, `private_bins`, `share_loop` and `sweeps`
need a number of at least 1, as in `max_count=64`. No other hint takes one."

HintConflict "hint-conflict" Error "Two hints on one construct contradict each other." "
For one profile, a construct cannot have both of two opposite hints, or two different
numbers. A hint with a prefix is no conflict with one without: it takes its place on
that profile, as in `#HINT(max_count=1000, NV40:max_count=255)`."

HintIneffective "hint-ineffective" Warning "A profile or a device cannot obey a hint." "
The NV30 has no branches, calls or loops, so `no_conversion`, `never_inline` and
`max_count` mean nothing to it. `wgpu` and `cpu` have no frame buffer objects, so
`no_FBO` means nothing to them. `cpu` and the GPUs of 2007 have no schedule hints.
Remove the hint, or change its prefix.

A run on wgpu gives this warning for a schedule hint that none of its kernels obeyed,
and says what they used instead. The number may be more than the device allows, or the
kernel may not be of the kind that the hint is for. `cgis tune` finds hints that help."

HintViolated "hint-violated" Warning "A loop runs more iterations than its `max_count` says." "
Here a loop always runs as long as its condition holds, so the result is right. A
compiler for the GPUs of 2007 may trust the count and stop early. Raise the count
to the true number of iterations. The checker says this where it can prove it, and
`cgis run --checked` where it sees it happen."

LookupClamped "lookup-clamped" Warning "A checked run saw a lookup outside its stream." "
Each position of a lookup is clamped to the stream, so it read the nearest element.
That often hides a position that is off by one, or two axes that are exchanged. If reads
outside are meant, name a border: `in float S<w,h> clamp`. `if` keeps a lookup from
happening, and so do `?:`, `and` and `or` with a single `bool` on their left. A gather at
the border is never reported."

IndexClamped "index-clamped" Warning "A checked run saw a read outside an array, a vector or a matrix." "
Such a read takes the nearest element, which often hides an index that is off by one,
or a stack that is empty. If the nearest element is meant, say so: `a[i max 0 min 8]`."

IndexDropped "index-dropped" Warning "A checked run saw a write outside an array, a vector or a matrix." "
Such a write does nothing, so its value is lost. That is how a full stack behaves.
Make the array longer, or test the index first."

WritebackDropped "writeback-dropped" Warning "A checked run saw a store or a writeback outside its stream." "
Such a store does nothing, so its value is lost. Check the position and the size of the
stream. If some elements are meant to write nothing, put the store under an `if`."

WritebackCollision "writeback-collision" Warning "A checked run saw two elements write different values to one place." "
Which of the values stays is not specified, and on a GPU it can change from run to run.
Give each element a target of its own, or combine the values, as in
`S[i] += v;`. Combining stores, stores of equal values, and those of one element are
never reported."

Race "race" Warning "A checked run saw two positions meet at an element of an `inplace` stream." "
One position wrote an element that another read or wrote in the same call. Positions
run in no fixed order, so the values involved are unspecified. Give each position
elements of its own, split the work into several calls, or declare the parameter
`inout`, whose reads see the data as it was before the call."

SumOverflow "sum-overflow" Warning "A checked run saw a sum of `int`s overflow in a reduction." "
An `int` ends at 2147483647, and a sum beyond that wraps around. Reduce into a `long`,
as in `sum(long(e), total)`. If wrapping is meant, as in a checksum, use `uint`s."

NotFinite "not-finite" Warning "A checked run saw finite numbers give NaN or an infinity." "
This is where the value was born; operations that only pass it on are not reported.
The usual causes are a division by zero, the root or the logarithm of a negative number,
and a simulation whose step is too long. A GPU need not give the same value at all. Test
the operands with `if` or `?:`, or bound them, as in `sqrt(x max 0)`."

DivisionByZero "division-by-zero" Warning "A checked run saw an integer divided by zero." "
`x / 0` is `x` and `x % 0` is 0 on every back end, which is seldom the answer that was
wanted. Test the divisor first, as in `n != 0 ? sum / n : 0`."

ConversionOverflow "conversion-overflow" Warning "A checked run saw a `float` or `double` that does not fit its integer." "
NaN, or a value too large for the integer type, converts to some value that can differ
between devices. Bound it first, as in `x min 1e9`. A negative value always gives the
`uint` 0, and is not reported."

NotAssociative "not-associative" Warning "A checked run saw a reduction depend on its grouping." "
A back end joins the values of a reduction or a `scan` in any grouping, so `(a, b), c`
must give the same as `a, (b, c)`. Sums, products, `min` and `max` do; differences and
averages do not. Reduce to a sum, and subtract or divide afterwards. Floats may differ
by a ten-thousandth of the greatest number involved, which allows for rounding."

BadRun "bad-run" Error "A `//@` line or a run option is faulty." "
`//@` comments say how to run a program without a host:

    //@ W = 640                 a size, a scalar or a stream
    //@ ramp = u * v            per element: x, y, u, v and random
    //@ run long                the lines below belong to this run
    //@   steps 100
    //@   swap before after
    //@   until changed == 0

They are checked like the rest of the program, and so are `--set`, `--load`,
`--swap` and `--until`. All data but `extern out` can be set."

BadData "bad-data" Error "A data file cannot be read as what the program declares." "
The file is missing or malformed, names something that the program lacks, or holds a
value that is not of the declared type. In JSON a vector, an array or a matrix is an array,
a struct is an object, and a stream is an array of elements or of rows.

As a warning, it says that the file may mean something else than was read, or that
something was lost: digits of a number, a row of a table, or levels of a saved picture."

MadeUp "made-up" Warning "A run needs a size or an input that nobody gave." "
cgis makes up what is missing, so that any program can be tried. Once other data comes
from a file, that is more likely an oversight, and the results mean little. Give the
value in a `//@` line, or with `--set`, `--load` or `--inputs`. To go on with an earlier
run, use `--checkpoint` and `--resume`: `--outputs` leaves out the inputs.

With `--require-inputs`, and from Python, this is an error."

Expect "expect" Error "A run did not give what an `expect` line says." "
    //@ expect total = 136
    //@ expect smooth = 0.5 * noisy within 1e-5

After the last step, the left side is compared with the right, which was worked out
before the first. `within` is the greatest distance allowed between two components;
without it they must be equal. A NaN agrees only with a NaN, and an infinity only
with itself. The message names the first element that differs. `cgis test` does all
runs that have such lines."

Assert "assert" Error "The condition of an `assert` was false." "
    assert(rho > 0, \"rho is\", rho);

A position at which the condition is false goes no further, and the run ends without
results. The message names the first such position of the first such call, and shows
the strings and values that follow the condition."

Timeout "timeout" Error "A run took too long and was given up." "
Either a loop never ends, or the run needs more time than it was allowed. The message
points at the loop or the call where that is known. With made-up inputs, a loop may
be waiting for a value that never comes: give real ones in `//@` lines. `--timeout`,
or the `timeout` setting of an editor, sets the allowance in seconds."

Device "device" Error "No device can run the program, or the device failed." "
`cgis devices` lists what this machine offers; `--backend` and `--device` choose among
them. The wgpu back end needs a Vulkan, Metal or DirectX 12 driver. Old versions of
Mesa's software driver cut long loops short, and such a run is refused rather than
answered wrongly."

Limit "limit" Error "The program or its run passes a limit." "
The message gives the limit and the figure that passed it. Some limits belong to the
compiler, such as the depth of nesting or the 4,096 components of one value; others to the device,
such as the size of a buffer. As a warning, it says that a run reached its cap on
steps before its `until` condition held."

Internal "internal" Error "cgis itself is at fault." "
Something that cgis relies on did not hold, so it stopped rather than give a wrong
result. The program is not to blame. Please report it, with the program and the
message; setting `RUST_BACKTRACE=1` shows where it happened."

Io "io" Error "A file cannot be read or written." "
The message names the file and gives the system's reason. An output file is written
whole or not at all, so an earlier version of it is still there."
}
