// Build with `nox -s paper`. Results enter only through `n` and `results`, from paper/facts.py.
#let facts = json(bytes(sys.inputs.facts))
#let n(name) = facts.numbers.at(name)
#let results(name, caption, text-columns: (0,), widths: auto, size: 9pt, edit: row => row) = {
  let (head, ..rows) = facts.tables.at(name).map(edit)
  show table: set text(size: size)
  show table: set par(justify: false)
  [#figure(kind: table, caption: caption, table(
    columns: if widths == auto { head.len() } else { widths },
    align: (x, _) => if x in text-columns { left } else { right },
    stroke: none,
    inset: (x: 5pt, y: 2.8pt),
    table.hline(stroke: 0.7pt),
    table.header(..head.map(strong)),
    table.hline(stroke: 0.4pt),
    ..rows.flatten(),
    table.hline(stroke: 0.7pt),
  ))#label(name)]
}
#let plot(name, width: 88%) = image("results/" + name + ".png", width: width)
#let Var = math.op("Var")

#set document(title: "cheapboot: a companion report", author: "The cheapboot maintainers", date: none)
#set page(paper: "a4", margin: (x: 2.5cm, y: 2.5cm), numbering: "1")
#set text(font: "New Computer Modern", size: 10.5pt, lang: "en", region: "gb")
#set par(justify: true)
#set heading(numbering: "1.1")
#show heading: set block(above: 1.4em, below: 0.9em)
#show heading.where(level: 1): set text(size: 13pt)
#show heading.where(level: 2): set text(size: 11pt)
#show figure: set block(above: 1.4em, below: 1.4em)
#show figure.caption: it => block(width: 92%, text(size: 9pt, align(left, it)))
#show figure.where(kind: table): set figure.caption(position: top)

#align(center)[
  #text(size: 16pt, weight: "bold")[Two bootstrap papers, rerun and put to work]

  A companion to the `cheapboot` repository \ The cheapboot maintainers
]

#pad(x: 1.2cm, y: 0.4cm, text(size: 9.5pt)[
  *Abstract.* We give an executable account of Roy Chowdhury and Lam's cheap bootstrap for bagging,
  and of Austern and Syrgkanis's analysis of the bootstrap via stability. Of the #n("claims") claims
  that we could check, #n("claims_hold") hold as printed, and the others need corrections that leave
  the main results standing. We then go further. We prove that the bagging interval stays conservative
  with far fewer bags than its theory asks for. We give a bound on a stochastic program's optimal
  value and optimality gap that keeps its level on near ties, and compare it with its rivals. We
  repair the finite-sample behaviour of a kernel test and of an interval for a stacked ensemble. And
  we show how to bag a linear program tens to thousands of times as fast as a careful loop.
])

= Introduction

Both papers ask what the bootstrap can say about an estimate that comes out of an optimisation.
Roy Chowdhury and Lam [1], "the bagging paper", want a confidence bound on the optimal value of a
stochastic program, and want it cheaply. Austern and Syrgkanis [2], "the stability paper", want to
know what the bootstrap estimates when a statistic selects, clips or compares, and so is not normal.

The repository walks through each of their results in a notebook: the claim, why it is true, an
exact check, a simulation, and a case that breaks it. Its assertions run as tests. A small library
underneath takes a user's own cvxpy model and data. This report sums up what we found.

We keep three things apart: what a paper claims, what we prove, and what we only simulate. All
confidence levels are a nominal 0.95. Every result quoted here is read from a committed table when
the report is built, and @studies lists the command behind each. The original methods are the authors'; they
have not reviewed or endorsed this work, and any error in it is ours.

= What was reproduced

== The cheap bootstrap for bagging

A decision $x$ costs $h(x, xi)$ in scenario $xi$, and we hold $n$ independent scenarios, or rows.
Write
$ Z^* = min_x E h(x, xi), quad H_k = min_x 1/k sum_(i=1)^k h(x, xi_i), quad W_k = E H_k. $
Since $W_k <= Z^*$, a lower bound on $W_k$ is one on the optimal value. _Bagging_ estimates $W_k$ by
the mean $Z$ of $H_k$ over $D$ random bags of $k$ rows, drawn with replacement (V) or without (U).
The paper's Algorithm 1 repeats this on $B$ bootstrap resamples, to get $Z^(*1), dots, Z^(*B)$, and
reports
$ Z plus.minus t_(B, 1 - alpha slash 2) S, quad S^2 = 1/B sum_(b=1)^B (Z^(*b) - Z)^2. $
Its Theorem 5 says that, for fixed $k$ and any $B >= 1$, this covers $W_k$ with probability tending
to $1 - alpha$ if $D slash n -> oo$. Notebooks 01 to 05 prove each step, and fill in those that the
paper sketches.

The paper's experiment is its problem (15), $h = -0.05 x + (3 - 2 x) xi$ on $[-1, 1]$ with standard
normal $xi$. Here $W_k$ has a closed form, which gives $W_500 = #n("w_500")$ and
$W_5000 = #n("w_5000")$ (@bias). The text lists no sample sizes, so we chose $n slash k$ from 1.25
to 50, with $D = floor(n^1.1)$ as printed and at least #n("reproduced_replications") data sets a
point. We drew and solved every bag for $k = 500$, and for $k = 5000$ at the smallest $n$. Elsewhere
a shortcut draws the average over bags from its law; it agrees with the literal algorithm wherever
both were run.

#figure(plot("figure_1", width: 62%), caption: [The bagging paper's Figure 1, recomputed (study
  `saa_bias`).]) <bias>

The paper's findings are reproduced (@coverage). Once $n slash k >= 20$, coverage lies between
#n("reproduced_low") and #n("reproduced_high") for every $B$, and the interval narrows quickly as $B$
grows. With larger bags it can fall to #n("reproduced_worst").

#figure(
  placement: auto,
  stack(spacing: 2pt, ..range(2, 6).map(i => plot("figure_" + str(i), width: 86%))),
  caption: [The bagging paper's Figures 2 to 5, on our grid of $n$ (study `paper_coverage`).],
) <coverage>

The interval is for $W_k$, and only its lower end says anything about $Z^*$. With $k = 500$ and
25,000 rows it holds $Z^*$ itself with probability #n("covers_z_star").

== The bootstrap via stability

In that paper's notation, let $g$ be a statistic of $n$ rows, $Z$ a resample, and $tilde(Y)$ a fresh sample shifted to have the
data's mean. The stability paper's Theorem 1 says that if no single row can move $g$ much, then
$g(Z)$ has nearly the law of $g(tilde(Y))$. Distance is measured by $d_cal(F)$, the largest gap in
$E h$ over functions $h$ with three derivatives bounded by 1.

We compute $d_cal(F)$ itself, as a bracket from a linear program over splines (notebook 07). We
derive the theorem's bound for scalar rows, with the algebra checked symbolically and the moment
inequalities sketched. We then measure the distance for a statistic with a non-normal limit, for a
growing dimension and for a randomised statistic, and break each half of its assumption (notebook
08). We had only the paper's main text, so the examples are ours, and #n("claims_unchecked") results
that live in its appendices are listed as not checkable.

The shift matters. For $g = max(0, sqrt(n) macron(x))$ and $n = 200$, the basic bootstrap covers $E g$
with probability #n("corrected_basic"). The paper's Theorem 2 mends this: it covers
#n("corrected_printed"), with mean width #n("corrected_printed_width"). It is centred at one random
replicate, but its proof works as well from the mean of the replicates, which removes one of its two
margins. With allowances for an estimated variance and for skewness, that shorter interval covers
#n("corrected_default") with width #n("corrected_default_width"). In fairness, the percentile
interval covers #n("corrected_percentile") here with width #n("corrected_percentile_width"), though
it has no guarantee, and notebook 09 shows a case in which it fails.

= What had to be corrected

We confirmed #n("errata") errata, each shown by a notebook cell. In the bagging paper:

+ $W_5000$ is printed without its minus sign.
+ The sketched proof of Theorem 3 calls a standard deviation a variance, omits an absolute value in
  (13), and misdescribes the ratio of moments in (14). The theorem stands.
+ The lower end of the two-sided interval is below $W_k$ with limiting probability
  $1 - alpha slash 2$, not $1 - alpha$. The slip is on the safe side.

#block(sticky: true)[In the stability paper:]

4. Proposition 1, $P(X in A_(6 epsilon)) >= P(Y in A) - d_cal(F) slash epsilon^3$, fails for large
  $epsilon$: take $X = 19$, $Y = 0$, $A = {0}$ and $epsilon = 3$. For any width $w$, the factor
  $32 slash w^3$ up to $w = 4$, and $1 slash (w - 2)$ beyond, is valid. The paper only lets
  $epsilon -> 0$, and is unharmed.
+ The inequality for p-values compares a lower with an upper limit, and fails if the rejection
  regions oscillate. It holds at each $n$, up to a vanishing term.
+ The score by which the kernel test weighs its kernels lacks a square root, and so favours kernels
  that are merely faint.
+ The threshold $beta = o(sqrt(n))$ for stacking belongs to the comparison of in-sample with true
  risk. With the ensemble frozen, as printed, our example needs no threshold; with the weights
  refitted it needs $beta = o(n^(1 slash 4))$.

= Few bags are safe

The bagging paper needs $D slash n -> oo$, so that bagging noise vanishes. It need not vanish. Let
$g_k (xi)$ be the mean of $H_k$ given one row, and $sigma_n^2 = k^2 Var g_k slash n$ the sampling
variance. The ratio of bagging noise to sampling noise, and its share of the whole, are
$ rho_n = (Var H_k slash D) / sigma_n^2 = kappa n / (k D), quad lambda_n = rho_n / (1 + rho_n),
  quad "where" kappa = (Var H_k) / (k Var g_k). $

#block(inset: (left: 1em), stroke: (left: 1pt + gray))[
  *Theorem (few bags).* Fix $k$ and $B >= 1$. Let the paper's Assumptions 2 and 3 hold, and let
  $D -> oo$ with $n$, at any rate. Put $T = (Z - W_k) slash S$.

  + If $lambda_n -> lambda$, then with independent standard normals $N, epsilon, G_1, dots, G_B$,
    $ T => T_lambda = (sqrt(1 - lambda) N + sqrt(lambda) epsilon) /
      sqrt(1/B sum_b (G_b - sqrt(lambda) epsilon)^2). $
  + $P(|T_lambda| <= t) >= P(|t_B| <= t)$ for every $t > 0$, with equality only at $lambda = 0$.
  + Hence the lower limit of the coverage is at least $1 - alpha$, for the interval and for a
    one-sided bound at any level above one half.
]

_Proof of 1._ Let sample 0 be the data and samples $1, dots, B$ the resamples. Let $Z_b$ be the mean of
the $D$ bags drawn from sample $b$, and $macron(Z)_b$ the mean of all its bags. Put
$ y_0 = (macron(Z)_0 - W_k) / sigma_n, quad y_b = (macron(Z)_b - macron(Z)_0) / sigma_n, quad
  e_b = (Z_b - macron(Z)_b) / sqrt(Var H_k slash D). $
By the paper's Theorem 2 and Corollary 4, the $y_b$ tend to independent standard normals. Given all
the samples, the $e_b$ are independent centred means of $D$ independent optima. The variance of one
optimum tends to $Var H_k > 0$, and its third moment stays bounded, both in probability: they are
averages over bags of functions with an integrable envelope (Lemma A of notebook 04). By the
Berry–Esseen theorem, the conditional characteristic function of $e$ tends in probability to that of
a standard normal vector. As $y$ is fixed by the samples, $(y, e)$ tends to $2 B + 2$ independent
standard normals. Now
$ T = (sqrt(1 - lambda_n) y_0 + sqrt(lambda_n) e_0) /
  sqrt(1/B sum_b (sqrt(1 - lambda_n) y_b + sqrt(lambda_n) e_b - sqrt(lambda_n) e_0)^2), $
and the continuous mapping theorem gives the limit.

_Proof of 2._ Call the numerator of $T_lambda$ by the name $A$. Write the sum of squares as $Y^2 + Q$,
where $Y = sqrt(B) (macron(G) - sqrt(lambda) epsilon)$, and $Q tilde chi^2_(B-1)$ is independent of
$(A, Y)$. With $q = t^2 slash B$, the event $|T_lambda| <= t$ is $A^2 - q Y^2 <= q Q$. The pair $(A, Y)$ is
normal, with variances $1$ and $1 + B lambda$ and covariance $-sqrt(B) lambda$. So $A^2 - q Y^2$ equals
$w_1 X_1^2 - w_2 X_2^2$ for independent standard normals, where $w_1$ and $-w_2$ are the roots of
$ p(w) = w^2 - (1 - q (1 + B lambda)) w - q (1 + B lambda (1 - lambda)). $
Since $p(0) < 0$, there is one root of each sign. Since $p(1) = q B lambda^2 >= 0$, we have $w_1 <= 1$.
Since $p(-q) = -q B lambda (q + 1 - lambda) <= 0$, we have $w_2 >= q$. Therefore
$ P(|T_lambda| <= t) = P(w_1 X_1^2 <= w_2 X_2^2 + q Q) >= P(X_1^2 <= q (X_2^2 + Q)) = P(|t_B| <= t), $
and the inequality is strict if $lambda > 0$, because then $w_1 < 1$.

_Proof of 3._ Along a subsequence that attains the lower limit, $lambda_n$ converges along a further
one, and parts 1 and 2 apply. The law of $T_lambda$ is symmetric, which gives the one-sided
claim. #h(1fr) $square$

The price is width, which grows by a factor of at most $sqrt(1 + 2 rho)$. So $D$ should scale with
$n slash k$, and not with $n$. In @few_bags, our default takes #n("few_saving") times fewer solves than the
paper's rule, for an interval #n("few_widening") wider.

#results("few_bags", [Algorithm 1 on problem (15), with $n = 10000$, $k = 500$, $B = 10$ and bags
  without replacement (study `few_bags`). The theorem's limit fixes $k$, and runs a little high at
  $n slash k = 20$.])

== Where the method stops working

Every result so far fixes $k$. When two decisions nearly tie, the optimum on all the rows is a
minimum of two means, which has a kink. The stability paper then predicts just how the bootstrap
fails: it puts the kink in the wrong place. Bagging blurs the kink with a normal of variance
$n slash k$, or $n slash k - 1$ without replacement, and that is what mends the bootstrap (notebook
12). So coverage depends on $n slash k$ (@map). With the paper's $D$, the worst of twelve near ties is
covered with probability #n("map_2") at $n slash k = 2$, and #n("map_20") at 20. With few bags the
latter becomes #n("map_default"), which is why `bagging_interval` takes $k = n slash 20$.

#figure(plot("coverage_map"), caption: [Coverage of $W_k$ against $n slash k$, with $k = 100$ (study
  `coverage_map`).]) <map>

= A safe bound on the optimal value and the gap

The bagging paper aims at optimality gaps, but stops at $W_k$. To bound the gap of a candidate
$hat(x)$, we bag the cost $h(x, xi) - h(hat(x), xi)$, whose optimal value is minus the gap. Either
bound wants a large $k$, to keep $Z^* - W_k$ small, and that is where Algorithm 1 fails.

Our default starts from one observation. A bag's optimum is at most its mean cost at the true
solution $x^*$. So the bagged value is at most a plain average of $h(x^*, xi)$, and a margin that
suits that average suits the bound. We do not know $x^*$, and let the bags' own solutions stand in
for it. The rule has four parts.

+ Take $k = n slash 3$, $D = 30$ and $B = 9$: 300 solves, whatever $n$ is.
+ Draw bags three at a time, by shuffling the rows and dealing them out. Every row then counts
  equally, which cancels most of the bagging noise.
+ Use the larger of two margins: the cheap bootstrap's, and a _floor_, which is Student's margin for
  a mean of $n$ rows with the variance of the row costs at the bags' solutions.
+ If those costs are skewed to the left, widen both by Hall's cubic transformation.

`certify` chooses a decision on half of the rows, and bounds its gap on the other half. That half
also bounds the decision's cost from above, which with the lower bound brackets $Z^*$.

If the solution is unique, the feasible set compact, and the cost continuous with
$E sup_x h^2 < oo$, the bags' solutions tend to $x^*$, and the central limit theorem for that plain
average gives a limiting coverage of at least $1 - alpha$. For near ties, and at any finite $n$, the
evidence is simulation (@default_coverage). The least coverage in
#n("default_cells") cases, leaving out the two skewed problems, is #n("default_worst"). When the
cost is minus a lognormal and $n = 100$, the bound on $Z^*$ covers #n("lognormal_100"). At $n = 200$ it
lies on average #n("slack_linear") below $Z^*$ on problem (15), #n("slack_CVaR") on a normal CVaR, and
#n("slack_newsvendor") on the newsvendor.

#results("default_coverage", [The default's least coverage over 50 to 1,000 rows (study
  `default_coverage`). A "fitted" gap is that of a candidate fitted to the same rows. A case has
  2,000 data sets or more, so its standard error is about 0.005.])

== The rivals

The bagging paper speaks of savings over other methods, but reports none. @rivals is that experiment.
The rivals are the infinitesimal jackknife of Lam and Qian, batching after Mak, Morton and Wood, the
replication procedures of Bayraksan and Morton, and the classical bootstrap and subsampling.
Each is written from its definition, and gets 300 solves if it can use them. Several give a
tighter bound than ours, and do well on smooth problems. They pay for it on near ties or on skewed
costs, where Algorithm 1 at the same settings covers as little as #n("worst_algorithm_1"), and single
replication #n("worst_single"). The raw jackknife matches the default at this size, because
Monte Carlo noise inflates its variance by about the right amount; it is too bold with 50 rows and too
wide with 1,000. Notebook 13 says where each one wins.

#results("rivals", text-columns: (0, 3), [Lower bounds on $Z^*$ from 200 rows (study `compare_bounds`).
  Slack is the mean distance to $Z^*$, as a geometric mean over the problems, relative to the
  default's.])

For bagged regression trees the verdict differs (notebook 15). With more trees than rows, the debiased
infinitesimal jackknife is narrower than Algorithm 1 and covers as well. With fewer it covers too
rarely, while Algorithm 1 stays safe.

= Two applications, repaired

== A kernel test with no data splitting

The stability paper weighs several kernels by a softmax on the very data that it tests, and
calibrates by the bootstrap. That is right in the limit, and we see the convergence in $d_cal(F)$. But
the paper suggests no value for its regulariser $lambda$, and a small one is fatal. With
$lambda = 10^(-8)$, ten columns and 200 rows a side, the test rejects #n("kernel_level_printed") of
true nulls. The cause is the diagonal of the kernel matrix: a kernel too narrow to see anything wins
on the data, and loses on resamples, which hold duplicates.

Our default keeps the softmax on all the data. It drops the diagonal, standardises each kernel's
score, and calibrates by relabelling the pooled rows, so its level is exact by symmetry. Over
#n("kernel_level_cases") null cases it rejects at a rate of #n("kernel_level"). Its kernels have no
units, and were chosen on families of data other than the four in @kernel_powers. It has the best average
there, but does not win everywhere: the median heuristic is better at a plain shift, and MMD-FUSE on
the digits.

#results("kernel_powers", [Power at level 0.05 (study `kernel_power`). "Further" is the mean of nine more
  families, of the kinds on which the default was tuned, so it flatters the default a
  little.])

== The risk of a stacked ensemble

Smooth stacking weighs models by $exp(-beta r)$, where $r$ is each one's mean loss on held-out rows.
A user wants the ensemble's true risk from those same rows. The printed bootstrap ignores that the
rows chose the weights. With 50 tied models, 1,600 rows and $beta = sqrt(n)$, it covers the true risk
with probability #n("stacking_paper").

Our default also scores each row with the weights from the other rows, which costs no refitting. It
spans the in-sample and the leave-one-out intervals, and raises the upper end for skewness. It covers
#n("stacking_default") in the same case (@stacking). At its default $beta$, which scales with the
losses, its least coverage over #n("stacking_cases") cases is #n("stacking_worst") from 100 rows on,
and #n("stacking_worst_small") with 30 heavy-tailed rows. Where one model is clearly best, it is at
most #n("stacking_width") times as wide as the plain interval.

#figure(plot("stacking_beta", width: 80%), caption: [Coverage of the ensemble's true risk, for 50 tied
  models (study `stacking_coverage`).]) <stacking>

= Speed

The method is cheap in solves, and the solves can be cheap too. We compile the user's model of one
scenario once, and read from cvxpy how its numbers depend on a row. All bags share the same $n$
functions $h(dot, xi_i)$, and with linear recourse each is a maximum of affine pieces. Where the
pieces are few we list them, from the vertices of the dual. Where they are many we find them as the
bags need them, and keep them for the next bag. Each bag is then solved by cutting planes, with a
small dual simplex method. We keep an answer only if a feasible decision's cost and a dual bound
agree; any other bag goes to an ordinary solver.

The baseline in @speed_bags is what a careful user would write: one vectorised cvxpy problem for $k$
scenarios, compiled beforehand and solved for each bag by the faster of HiGHS and Clarabel. Conic models and
integer recourse gain little, since their time is the solver's.

#results("speed_bags", text-columns: (0, 1), [CPU time for one bag of $k$ out of 2,000 rows, on one
  thread (study `speed`). Ours includes compiling the model, but not numba. Values differ by at most
  a relative #n("speed_difference").])

A cost that is affine in the data needs only each bag's mean. Over a whole run of Algorithm 1 on
problem (15), we are #n("speed_affine_v") times as fast with replacement and #n("speed_affine_u") times
without. Fewer bags and faster bags multiply: on the newsvendor, our default bound is finished
#n("speed_finished") times sooner than Algorithm 1 with $D = n^1.1$ on the baseline. A million rows take
#n("million_seconds") seconds and #n("million_mb") MB (@scaling). The kernel test, with 2,000 rows a side, is
#n("speed_kernel") times as fast as one dense single-precision product for each kernel.

#figure(plot("scaling", width: 84%), caption: [Time and memory against the size of the job (study
  `scaling`). Memory includes the interpreter and its imports.]) <scaling>

= Limits

- Every method here assumes independent rows from one law.
- The few-bags theorem fixes $k$, and is a limit. The default bound in near ties, the stacking
  interval and the allowances for skewness rest on simulation. Their constants were chosen on problems like those that
  we report, and other problems may be harder.
- No interval can allow for rare, huge costs that the sample has missed. On our two most skewed
  problems the default bound covers as little as #n("skewed_worst").
- We compared our figures with the bagging paper's text, not with its pictures. We did not see the
  stability paper's proofs, and its constant $K$ is not given, so we checked rates and not bounds.
- The rivals are our own versions, and their authors' tuning might serve them better.
- Timings come from one virtual machine. Read them as ratios.

= Reproducing this report

`nox -s tests` runs the unit tests and every notebook. A test fails if a numbered claim of either
paper has no asserting cell. `nox -s faults` plants realistic mistakes in the library, and shows that
an assertion in a notebook catches each. Tolerances are four Monte Carlo standard errors, and each
study's seeds are checksums of its settings.

Each caption above names its study. `nox -s reproduce -- --full NAME` remakes that study's table and
figures, in the time that @studies gives, and `nox -s paper` then rebuilds this report.

#let shown = (
  Study: [Shown in], saa_bias: [@bias], paper_coverage: [@coverage], coverage_map: [@map],
  stacking_coverage: [@stacking], few_bags: [@few_bags], default_coverage: [@default_coverage],
  compare_bounds: [@rivals], kernel_power: [@kernel_powers], speed: [@speed_bags],
  scaling: [@scaling],
)
#results("studies", text-columns: (0, 1, 2), widths: (auto, auto, 1fr, auto), size: 8.5pt,
  edit: ((study, ..rest)) => (study, shown.at(study, default: [the text]), ..rest),
  [Each study's NAME, and its time on one core.])

#heading(numbering: none)[References]

#set par(hanging-indent: 1.6em)
[1] Arindam Roy Chowdhury and Henry Lam. _Efficient Uncertainty Quantification of Bagging via the Cheap
Bootstrap._

[2] Morgane Austern and Vasilis Syrgkanis. _Asymptotics of the Bootstrap via Stability with Applications
to Inference with Model Selection._
