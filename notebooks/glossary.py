# %% [markdown]
# # Glossary
#
# The field's terms, with their other names in brackets, and the lessons that explain them. $s$ and
# $t$ are histograms on $N$ grades, $S$ and $T$ their CDFs, $y$ the true grade and $q$ its
# distribution, $C$ the ground cost, $P$ a coupling, and $\mu$ and $\nu$ measures. Authors are in the
# [bibliography](bibliography.ipynb).
#
# ## A to C
#
# - **Ablation study.** An experiment that adds or removes the parts of a method one at a time, to
#   measure what each contributes. Lesson [19](19_shapes_repaired.ipynb).
# - **Adam.** Gradient descent that divides each step by the recent size of its gradient.
#   Lesson [14](14_collapse.ipynb).
# - **Adjusted Rand index** (ARI). The agreement of two partitions, counted over pairs of items and
#   scaled so that chance gives 0 on average and identical partitions give 1. Lesson
#   [9](09_clustering_shapes.ipynb).
# - **Assignment problem** (optimal matching). To pair $n$ items with $n$ others at the least total
#   cost. It is optimal transport between two measures of $n$ equal masses. Lesson
#   [9](09_clustering_shapes.ipynb).
# - **Automatic differentiation.** Computing a program's gradient by the chain rule, one operation
#   at a time, as torch's `backward()` does. Lesson [2](02_one_hot_targets.ipynb).
# - **Backbone; head.** The part of a network that turns an image into features, and the last layer,
#   which turns the features into a prediction. Lesson [10](10_ordinal_baselines.ipynb).
# - **Baseline.** A standard method that a new one must beat, given the same data and tuning.
#   Lesson [10](10_ordinal_baselines.ipynb).
# - **Bayes decision** (Bayes act). An answer of least risk. Lesson [2](02_one_hot_targets.ipynb).
# - **Binary cross-entropy.** The loss of a yes-or-no prediction $a$: $-\log a$ if the answer is
#   yes, and $-\log (1 - a)$ if no. Lesson [10](10_ordinal_baselines.ipynb).
# - **Binary decomposition** (multi-task, MT). Ordinal regression by $N - 1$ yes-or-no questions,
#   "is the grade above $k$?". Answers that do not fall as $k$ rises are rank-inconsistent. Lesson
#   [10](10_ordinal_baselines.ipynb).
# - **Bonferroni correction.** A guard for multiple comparisons: each of $m$ confidence intervals
#   may miss with chance $\alpha / m$, so that all hold with chance at least $1 - \alpha$. Lesson
#   [12](12_birads.ipynb).
# - **Bootstrap.** Imitating other test sets by drawing from the one at hand, with replacement, to
#   estimate a score's sampling error. Lesson [8](08_grading_retinas.ipynb).
# - **Brier score.** The squared error of the probabilities, $\sum_i (s_i - t_i)^2$: twice the
#   energy score of the step cost. Lesson [24](24_proper_scores.ipynb).
# - **Bures–Wasserstein barycenter.** The barycenter of Gaussians: the Gaussian whose optimal maps
#   to them average to the identity. Lesson [16](16_barycenters.ipynb).
# - **c-transform.** The largest $v$ that is feasible with a given $u$:
#   $v_j = \min_i (C_{ij} - u_i)$. Lesson [1](01_linear_program.ipynb).
# - **Calibration** (reliability). A grader is calibrated if, among the cases to which it gives an
#   event the probability $r$, the event has the frequency $r$. Lesson [23](23_decisions.ipynb).
# - **Calibration set.** Labelled cases that take no part in training or tuning, on which a referral
#   threshold or a prediction interval is fixed. Lesson [23](23_decisions.ipynb).
# - **Centroid** (mixture, Euclidean mean). The measure $\sum_i \lambda_i \mu_i$, which averages the
#   masses and keeps the positions. Lesson [16](16_barycenters.ipynb).
# - **Class weights.** Factors that make the cases of rare grades count more in training. They
#   change the best prediction, so a weighted loss is no longer proper.
#   Lesson [14](14_collapse.ipynb).
# - **Cluster bootstrap.** A bootstrap that resamples whole groups, such as patients, whose cases
#   are not independent. Lesson [11](11_retinopathy.ipynb).
# - **Complementary slackness.** An optimal plan moves mass only where the Kantorovich potentials
#   have $u_i + v_j = C_{ij}$. Lesson [1](01_linear_program.ipynb).
# - **Concordance correlation coefficient.** The correlation of two gradings, lowered by any
#   mismatch in their means or spreads. On grades it equals the quadratic weighted kappa. Lesson
#   [12](12_birads.ipynb).
# - **Conditionally negative definite.** A symmetric matrix $C$ with $v^\top C v \le 0$ for every
#   $v$ that sums to 0. Exactly these costs give a proper energy score. Lesson
#   [24](24_proper_scores.ipynb).
# - **Confidence interval.** A range computed from the data, built so as to contain the true value
#   in a stated share of experiments, here 95%. Lesson [8](08_grading_retinas.ipynb).
# - **Conformal prediction** (split or inductive conformal prediction). Forming prediction sets by
#   ranking a new case's conformity score among those of a calibration set. Exchangeability alone
#   guarantees their marginal coverage. Lesson [23](23_decisions.ipynb).
# - **Confounder.** Something other than the cause under study that differs between the groups and
#   affects what is measured. A classifier that relies on one shows shortcut learning. Lesson
#   [21](21_lung_ct.ipynb).
# - **Confusion matrix.** The table $O_{ij}$ that counts the cases of true grade $i$ that were given
#   grade $j$. Lesson [8](08_grading_retinas.ipynb).
# - **Coupling** (transport plan, plan). A matrix $P \ge 0$ whose rows sum to $s$ and whose columns
#   sum to $t$; $P_{ij}$ is the mass moved from $i$ to $j$. It is a joint distribution of a start
#   and an end. Lesson [1](01_linear_program.ipynb).
# - **Coverage.** The probability that an interval holds the truth. Marginal coverage averages over
#   all cases and calibration sets; conditional coverage holds within each group. Lesson
#   [23](23_decisions.ipynb).
# - **Cramér distance** (squared EMD loss). The sum of squared gaps between two CDFs,
#   $\sum_k (S_k - T_k)^2$. It is not a transport cost. Lesson [5](05_convex_costs.ipynb).
# - **Cross-entropy.** The loss $-\sum_j t_j \log s_j$, which is $-\log s_y$ for a one-hot target at
#   $y$. Lesson [2](02_one_hot_targets.ipynb).
# - **Cross-validation.** Dividing the cases into folds, and scoring each fold by a model trained on
#   the others. Lesson [12](12_birads.ipynb).
# - **Cumulative distribution function** (CDF). The mass at or below each grade:
#   $S_k = s_0 + \dots + s_k$. Lesson [4](04_linear_cost.ipynb).
#
# ## D to K
#
# - **Data leakage.** Information about the scored cases that reaches training, as when one patient
#   is in two folds. It flatters the score. Lesson [12](12_birads.ipynb).
# - **Debiased** (Sinkhorn barycenter). Of a barycenter: taken under the Sinkhorn divergence, which
#   removes the blur that entropic regularisation adds. Lesson [16](16_barycenters.ipynb).
# - **Decision rule** (the option `reading`). The rule that turns a predicted distribution into one
#   grade, such as its mode or its median. Lesson [8](08_grading_retinas.ipynb).
# - **Decreasing differences** (submodularity). $R(i, \alpha)$ has them if
#   $R(k, \alpha) - R(i, \alpha)$ is non-increasing in $\alpha$ whenever $k > i$. Its lowest minimiser in
#   $i$ is then non-decreasing in $\alpha$: a monotone selection. Lesson [14](14_collapse.ipynb).
# - **Discrimination.** How well a score ranks positive cases above negative ones, whether or not it
#   is calibrated. The AUC measures it. Lesson [23](23_decisions.ipynb).
# - **Displacement interpolation** (McCann interpolation, Wasserstein geodesic). The path between
#   two measures on which the mass that an optimal plan sends from $x$ to $y$ sits at
#   $(1 - \lambda) x + \lambda y$. Its points are the barycenters of the two. Lesson
#   [16](16_barycenters.ipynb).
# - **Distribution shift** (dataset shift). A difference between the population on which a model was
#   fitted and that on which it is used. Lesson [23](23_decisions.ipynb).
# - **Duality** (Kantorovich duality). Every feasible pair of potentials bounds the cost of every
#   coupling from below (weak duality), and the best bound equals the transport cost. Lesson
#   [1](01_linear_program.ipynb).
# - **Earth mover's distance** (EMD, 1-Wasserstein distance, $W_1$). The transport cost when the
#   ground cost is the distance itself. Lesson [1](01_linear_program.ipynb).
# - **Elastic distance** (square-root velocity distance; the option `stretch`). The Euclidean
#   distance between the square roots of two functions' slopes. For two quantile functions it
#   measures how far the slope of the monotone map is from 1, and ignores translation. Lesson
#   [19](19_shapes_repaired.ipynb).
# - **Energy distance.** Twice the expected cost between draws from two distributions, less the
#   expected cost within each. Lesson [24](24_proper_scores.ipynb).
# - **Energy score** (kernel score). The expected cost between the prediction and the label, less
#   half the expected cost between two independent draws from the prediction:
#   $-\frac{1}{2}(s - t)^\top C (s - t)$. Lesson [24](24_proper_scores.ipynb).
# - **Entropic regularisation.** Subtracting $\varepsilon$ times the plan's entropy
#   $H(P) = -\sum P_{ij} \log P_{ij}$ from its cost, which makes the minimiser unique and blurred.
#   Lesson [7](07_sinkhorn.ipynb).
# - **Exchangeable.** Having a joint distribution that no reordering changes, as independent draws
#   from one distribution do. Lessons [21](21_lung_ct.ipynb) and [23](23_decisions.ipynb).
# - **Facility location** (location-allocation). The problem of placing sites and assigning demand
#   to them so that journeys are short. It is capacitated if the sites' loads are fixed or limited.
#   Lesson [20](20_testing_sites.ipynb).
# - **Fixed point of Lloyd's algorithm** (partial optimum). Labels and centres that neither an
#   assignment nor an update improves. It need not be a global minimum, nor, with ties, a local one.
#   Lesson [18](18_barycenter_kmeans.ipynb).
# - **Fixed support, free support.** A barycenter solver has a fixed support if it chooses only the
#   masses at given positions, and a free support if it moves the positions. Lesson
#   [16](16_barycenters.ipynb).
# - **Forward correction.** Training on noisy labels by the loss $-\log (sM)_j$, which passes the
#   prediction through the noise transition matrix. Lesson [13](13_label_noise.ipynb).
# - **Fréchet mean.** A point that minimises the weighted sum of squared distances to some given
#   points, under any distance. Lesson [16](16_barycenters.ipynb).
# - **Frozen backbone.** A backbone trained elsewhere and left unchanged, so that only the head is
#   trained. Lesson [11](11_retinopathy.ipynb).
# - **Gibbs' inequality.** The cross-entropy $-\sum_j q_j \log s_j$ is least at $s = q$, and only
#   there. Lesson [13](13_label_noise.ipynb).
# - **Gibbs kernel.** The matrix $K_{ij} = e^{-C_{ij} / \varepsilon}$. Lesson
#   [7](07_sinkhorn.ipynb).
# - **Ground cost** (ground metric, cost matrix). The cost $C_{ij}$ of moving one unit of mass from
#   $i$ to $j$; on an ordered scale, usually a function $f$ of the distance. Lesson
#   [1](01_linear_program.ipynb).
# - **Ground metric learning.** Estimating the ground cost of a transport problem from data. Lesson
#   [15](15_learned_metric.ipynb).
# - **Hinge identity.** This course's name for the formula that gives a convex transport cost as a
#   weighted sum of gaps between shifted CDFs. Lesson [5](05_convex_costs.ipynb).
# - **Histogram.** A probability distribution on $N$ grades: a vector with no negative entry that
#   sums to 1. Lesson [1](01_linear_program.ipynb).
# - **Huber's cost.** The ground cost $d^2$ up to a knee $\delta$, and $\delta (2d - \delta)$ beyond
#   it. Lesson [5](05_convex_costs.ipynb).
# - **Identifiable.** A parameter is identifiable if different values of it give different
#   distributions of the data. Lesson [15](15_learned_metric.ipynb).
# - **Independent coupling** (product coupling). The coupling $P_{ij} = s_i t_j$, in which the start
#   and the end are independent. Lesson [1](01_linear_program.ipynb).
# - **Inertia.** The objective of k-means: the sum of the squared distances to the centres.
#   Lesson [19](19_shapes_repaired.ipynb).
# - **Inlier noise; outlier noise.** Liu et al.'s names for wrong labels that fall near the true
#   grade, and for those that fall uniformly on the scale. Lesson [3](03_smoothed_targets.ipynb).
# - **Invariance** (alignment, registration). A distance is invariant to translation, scale,
#   rotation or reflection if applying one to either shape leaves it unchanged. Normalising the
#   shapes, or taking the least distance over all poses, makes it so. Lesson
#   [19](19_shapes_repaired.ipynb).
# - **k-means++.** A start for k-means that draws each new centre with probability proportional to
#   an item's squared distance from the nearest centre so far. Lesson
#   [18](18_barycenter_kmeans.ipynb).
# - **K-means.** Clustering that seeks $k$ centres with the least sum of squared distances from each
#   item to its nearest centre. Lesson [9](09_clustering_shapes.ipynb).
# - **Kantorovich potentials** (dual potentials). Vectors $u$, $v$ with $u_i + v_j \le C_{ij}$ that
#   maximise $\sum_i u_i s_i + \sum_j v_j t_j$. Where it is unique up to a constant, $u$ is the
#   gradient of $W$ in $s$. Lesson [1](01_linear_program.ipynb).
# - **Kantorovich problem.** The search for the cheapest coupling, which may split mass. Between
#   histograms it is a linear program, and always has a solution, an optimal plan. Lesson
#   [1](01_linear_program.ipynb).
# - **Kantorovich–Rubinstein duality.** When the ground cost is a distance, the dual problem needs
#   one potential only: $v = -u$, with $u_i - u_j \le C_{ij}$. Lesson [4](04_linear_cost.ipynb).
# - **Kullback-Leibler (KL) divergence** (relative entropy). The excess of the cross-entropy over its
#   least value: $\sum_j q_j \log (q_j / s_j)$. Lesson [24](24_proper_scores.ipynb).
#
# ## L to P
#
# - **Label shift** (prior shift). A distribution shift in which the grades' shares change, while
#   each grade's cases look as they did. Lesson [23](23_decisions.ipynb).
# - **Label smoothing.** Replacing a one-hot target by its mixture with another distribution:
#   uniform in the ordinary form, and unimodal plus uniform in Liu et al. Lesson
#   [3](03_smoothed_targets.ipynb).
# - **Lagrangian relaxation.** Replacing a constraint by a term in the objective, weighted by
#   Lagrange multipliers. The relaxed minimum is a lower bound on the true one. Lesson
#   [20](20_testing_sites.ipynb).
# - **Learning rate; weight decay.** The size of a training step, and a pull of the weights towards
#   zero. Lesson [11](11_retinopathy.ipynb).
# - **Linear program** (LP). The minimisation of a linear function under linear equalities and
#   inequalities. Lesson [1](01_linear_program.ipynb).
# - **Lloyd's algorithm.** The usual algorithm for k-means. It alternates between assigning each
#   item to its nearest centre and moving each centre to the mean, or barycenter, of its members.
#   Lesson [18](18_barycenter_kmeans.ipynb).
# - **Location-scatter family.** The measures made from one generator by positive definite maps and
#   shifts. If the generator is spherically symmetric they are called elliptical, as Gaussians are.
#   Lesson [16](16_barycenters.ipynb).
# - **Location, spread and shape** (location, size and shape). The three terms of $W_2^2$ on a line:
#   $(m_x - m_y)^2 + (\sigma_x - \sigma_y)^2 + 2 \sigma_x \sigma_y (1 - \rho)$, where $\rho$ is the
#   correlation of the quantile functions. Lesson [22](22_other_problems.ipynb).
# - **Log-loss** (negative log-likelihood, NLL). The mean cross-entropy on scored cases,
#   $-\log s_y$. It is low when the true grade gets a high probability. Lesson
#   [8](08_grading_retinas.ipynb).
# - **Logits.** A network's real-valued scores $z$, one for each grade, before the softmax. Lesson
#   [2](02_one_hot_targets.ipynb).
# - **Margin** (smallest effect size of interest). The least gain that matters, fixed beforehand. To
#   claim that there is no gain takes a confidence interval that stops short of it. Lesson
#   [11](11_retinopathy.ipynb).
# - **Marginals.** The row sums and column sums of a coupling: the two distributions that it
#   couples. Lesson [1](01_linear_program.ipynb).
# - **Maximal coupling.** A coupling that leaves as much mass in place as possible:
#   $P_{kk} = \min(s_k, t_k)$. Lesson [6](06_concave_costs.ipynb).
# - **Maximal covering problem.** Choosing sites so that the most cases lie within a radius of one.
#   It is transport under a cost of 0 inside the radius and 1 outside. Lesson
#   [20](20_testing_sites.ipynb).
# - **Maximum likelihood.** Choosing the parameters under which the observed data are likeliest.
#   Lesson [15](15_learned_metric.ipynb).
# - **Maximum mean discrepancy** (MMD). A distance between distributions whose square is a quadratic
#   form in their difference. A proper energy score is such a square. Lesson
#   [24](24_proper_scores.ipynb).
# - **Mean absolute error** (MAE). The average number of grades by which an answer is off. Lesson
#   [8](08_grading_retinas.ipynb).
# - **Measure** (discrete probability measure, weighted point cloud). A list of points, each with a
#   non-negative mass, the masses summing to 1. Lesson [9](09_clustering_shapes.ipynb).
# - **Monge problem.** The search for the cheapest transport map, which sends all the mass of each
#   point to a single point. It can have no solution. Lesson [1](01_linear_program.ipynb).
# - **Monge property.** The inequality $C_{ij} + C_{i'j'} \le C_{ij'} + C_{i'j}$ for all $i < i'$
#   and $j < j'$, under which the monotone coupling is optimal. Lesson [5](05_convex_costs.ipynb).
# - **Monotone coupling** (monotone plan, quantile coupling, north-west corner rule). The coupling
#   that matches equal levels of the two quantile functions. On a line it is optimal for every
#   convex cost. Lesson [5](05_convex_costs.ipynb).
# - **Multi-marginal problem.** A transport problem whose plan gives a mass to every choice of one
#   point from each of several measures. It yields their exact barycenter. Lesson
#   [16](16_barycenters.ipynb).
# - **Noise transition matrix.** The table $M_{yj}$ of chances that true grade $y$ is labelled $j$.
#   Noise is class-conditional if $M$ is the same for every case. Lessons
#   [3](03_smoothed_targets.ipynb) and [13](13_label_noise.ipynb).
# - **Null hypothesis; p-value.** The hypothesis of no effect; the probability under it of a test
#   statistic at least as extreme as the one observed. Lesson [21](21_lung_ct.ipynb).
# - **One-hot target.** The histogram with all its mass on the true grade. Any other target is a
#   soft target. Lesson [2](02_one_hot_targets.ipynb).
# - **Optimality gap.** One minus the ratio of a proved lower bound to the value found. It limits
#   how much any other solution could save. Lesson [20](20_testing_sites.ipynb).
# - **Ordinal regression** (ordinal classification). Predicting a grade on a scale whose levels have
#   an order. Lesson [8](08_grading_retinas.ipynb).
# - **Outward normal.** The unit vector at a point of an outline that is perpendicular to it and
#   points out of the shape. Lesson [19](19_shapes_repaired.ipynb).
# - **p-centre problem.** To choose $p$ of some candidate sites so that the largest cost from a
#   place to its nearest open site is least. Lesson [20](20_testing_sites.ipynb).
# - **p-median problem.** To choose $p$ of some candidate sites so that the mean cost from a case to
#   its nearest open site is least. Lesson [20](20_testing_sites.ipynb).
# - **Paired comparison.** Comparing two methods by their differences on the same cases, which
#   removes the variation that they share. Lesson [11](11_retinopathy.ipynb).
# - **Permutation test** (randomisation test). A test that compares a statistic with its values
#   after the group labels are permuted. It is valid if the observations are exchangeable under the
#   null hypothesis. Lesson [21](21_lung_ct.ipynb).
# - **Pinball loss** (quantile loss, check loss). A cost of $c_u$ for each grade too low and $c_o$
#   for each too high. Its Bayes decision is the quantile at the level $c_u / (c_u + c_o)$. Lesson
#   [23](23_decisions.ipynb).
# - **Positive definite.** Of a matrix: symmetric, with positive eigenvalues. As a map, it scales
#   space along perpendicular axes, and is an optimal transport map for the squared distance. Lesson
#   [16](16_barycenters.ipynb).
# - **Prediction interval** (prediction set). A range of grades that holds a new case's true grade
#   with a stated probability. A confidence interval, by contrast, is for a fixed quantity such as a
#   mean. Lesson [23](23_decisions.ipynb).
# - **Primary score** (primary outcome). The one score, named beforehand, by which a claim is
#   judged. Lessons [11](11_retinopathy.ipynb) and [25](25_the_study.ipynb).
# - **Prior; posterior.** The distribution of the true grade before, and after, the label is seen.
#   Bayes' rule gives the second from the first. Lesson [3](03_smoothed_targets.ipynb).
# - **Probability simplex.** The set of all histograms on $N$ grades; for three grades, a triangle.
#   Lesson [2](02_one_hot_targets.ipynb).
# - **Projection** (slice). The measure $\mu_\theta$ on a line that puts the mass of each point $x$
#   at $\theta \cdot x$, for a unit vector $\theta$. Lesson [17](17_sliced_distances.ipynb).
# - **Proper scoring rule.** A loss whose expectation, when labels follow $q$, is least at the
#   prediction $q$, for every $q$. It is strictly proper if no other prediction ties. Lessons
#   [2](02_one_hot_targets.ipynb) and [24](24_proper_scores.ipynb).
# - **Proportional odds model** (cumulative link model, ordered logit). The model
#   $P(y > k) = \sigma(x - c_k)$, with one severity $x$ for each case and increasing cut points
#   $c_k$. A change in $x$ multiplies the odds at every cut by the same factor. Lesson
#   [10](10_ordinal_baselines.ipynb).
# - **Push-forward.** The measure $A_\# \mu$ that results from moving the mass at each $x$ to $Ax$;
#   likewise for any map. Lesson [16](16_barycenters.ipynb).
#
# ## Q to Z
#
# - **Quadratic weighted kappa** (QWK, Cohen's weighted kappa). One minus the ratio of a grader's
#   mean squared error to that of its answers shuffled among the cases. It is 1 for a perfect grader
#   and 0 for a constant one. Lesson [8](08_grading_retinas.ipynb).
# - **Quantile function** (inverse CDF). The first grade at which the CDF reaches a level:
#   $Q(\alpha) = \min \{ k : S_k \ge \alpha \}$. Lesson [5](05_convex_costs.ipynb).
# - **Quantile matching** (the decision rule `thresholds`). Ranking cases by their predicted mean,
#   and cutting the ranking so that each grade gets its usual share. Lesson [12](12_birads.ipynb).
# - **Quantile table** (sliced Wasserstein embedding). The quantiles of a measure's projections,
#   with a row for each direction. The sliced distance is a Euclidean distance between such tables.
#   Lesson [17](17_sliced_distances.ipynb).
# - **Ranked probability score** (RPS; Cramér distance). The squared error of the CDF,
#   $\sum_k (S_k - T_k)^2$, often divided by $N - 1$: the energy score of the linear cost. Lesson
#   [24](24_proper_scores.ipynb).
# - **Recalibration.** Fitting a few numbers, such as a line in the log-odds, so that a trained
#   grader's probabilities are right in another population. Lesson [23](23_decisions.ipynb).
# - **Reliability diagram** (calibration curve). A plot of an event's observed frequency against its
#   predicted probability, in bins. A calibrated grader follows the diagonal. Lesson
#   [23](23_decisions.ipynb).
# - **Risk** (expected cost). The expected cost $r_i = \sum_y q_y C_{iy}$ of answering $i$ when the
#   label has the distribution $q$. Lessons [2](02_one_hot_targets.ipynb) and
#   [10](10_ordinal_baselines.ipynb).
# - **ROC curve** (receiver operating characteristic). Sensitivity against one minus specificity, as
#   a threshold moves. The area under it (AUC) is the probability that a positive outranks a
#   negative, with ties counted as half. Lessons [8](08_grading_retinas.ipynb) and
#   [23](23_decisions.ipynb).
# - **Sensitivity** (true positive rate, TPR, recall). The share of positive cases that a test
#   flags. Lessons [8](08_grading_retinas.ipynb) and [23](23_decisions.ipynb).
# - **Sigmoid** (logistic function). The map $\sigma(z) = 1 / (1 + e^{-z})$ from a logit to a
#   probability. Lesson [10](10_ordinal_baselines.ipynb).
# - **Signed-rank test** (Wilcoxon's test). A test of whether paired differences lean to one side of
#   zero, from the ranks of their sizes. Lesson [25](25_the_study.ipynb).
# - **Silhouette score** (silhouette coefficient). The mean of $(b - a) / \max(a, b)$, where $a$ is
#   an item's mean distance to the rest of its cluster and $b$ that to the nearest other cluster.
#   Lesson [19](19_shapes_repaired.ipynb).
# - **Sinkhorn divergence** (debiased value). The regularised objective $E(s, t)$ less
#   $\frac{1}{2} E(s, s)$ and $\frac{1}{2} E(t, t)$, so that it is 0 between equal histograms.
#   Lessons [7](07_sinkhorn.ipynb) and [24](24_proper_scores.ipynb).
# - **Sinkhorn's algorithm** (iterative proportional fitting, matrix scaling). Scaling the rows and
#   the columns of the Gibbs kernel in turn to match the marginals. It converges to the entropic
#   plan. Lesson [7](07_sinkhorn.ipynb).
# - **Sliced Wasserstein distance.** $SW_2$, the root of the mean of $W_2^2(\mu_\theta, \nu_\theta)$
#   over directions $\theta$: over all of them, or in practice over $L$. Lesson
#   [17](17_sliced_distances.ipynb).
# - **Soft label.** A target that is a distribution over the grades, such as the histogram of
#   several raters' votes. Lesson [15](15_learned_metric.ipynb).
# - **Softmax.** The map $s_i = e^{z_i} / \sum_k e^{z_k}$ from logits to a histogram. Lesson
#   [2](02_one_hot_targets.ipynb).
# - **Specificity** (true negative rate, TNR). The share of negative cases that a test clears.
#   Lessons [8](08_grading_retinas.ipynb) and [23](23_decisions.ipynb).
# - **Stability** (of a clustering). The agreement between a clustering and those fitted to random
#   subsets of the same data. Lesson [19](19_shapes_repaired.ipynb).
# - **Standard error.** The standard deviation of an estimate. For the mean of $n$ independent
#   numbers it is $\sigma / \sqrt{n}$. Lesson [11](11_retinopathy.ipynb).
# - **Statistical power.** The chance that an experiment detects a difference of a given size.
#   Lesson [11](11_retinopathy.ipynb).
# - **Stick-breaking** (continuation-ratio model, SB, CORN). A head that predicts the chance $v_k$
#   of stopping at grade $k$, having reached it, so that $s_k = v_k \prod_{j<k} (1 - v_j)$. Lesson
#   [10](10_ordinal_baselines.ipynb).
# - **Stochastic gradient descent.** Training that moves the weights against the gradient of the
#   mean loss of one random batch at a time. One pass through the training cases is an epoch. Lesson
#   [8](08_grading_retinas.ipynb).
# - **Stochastically dominates** (first-order stochastic dominance). $t$ dominates $s$ if
#   $T_k \le S_k$ for every $k$. The linear cost is then the gap between the means. Lesson
#   [4](04_linear_cost.ipynb).
# - **Student's t.** The confidence interval $m \pm t \, s / \sqrt{n}$ for the mean of $n$
#   independent normal values, which allows for the error in their standard deviation $s$. Lesson
#   [25](25_the_study.ipynb).
# - **Subadditive.** Of a cost: $f(a + b) \le f(a) + f(b)$, as holds for a concave $f$ with
#   $f(0) = 0$. Lesson [6](06_concave_costs.ipynb).
# - **Temperature scaling.** Dividing a trained network's logits by one number, fitted on validation
#   cases. It changes the confidence and not the mode. Lessons [14](14_collapse.ipynb) and
#   [23](23_decisions.ipynb).
# - **Tight frame.** Unit vectors in $D$ dimensions over which the mean of $(\theta \cdot v)^2$ is
#   $\lVert v \rVert^2 / D$ for every $v$. With such directions, $D \cdot SW_2^2 \le W_2^2$. Lesson
#   [17](17_sliced_distances.ipynb).
# - **Tolerance limit.** An order statistic of a sample beyond which lies a stated share of the
#   population, with a stated confidence, whatever the distribution. Lesson
#   [23](23_decisions.ipynb).
# - **Total variation distance.** Half the sum of the absolute differences of two histograms. It is
#   the transport cost when every move costs 1. Lesson [6](06_concave_costs.ipynb).
# - **Training, validation and test sets.** The cases that a model learns from, those on which
#   choices about it are made, and those kept for its final score. Lesson
#   [8](08_grading_retinas.ipynb).
# - **Transport cost** (Wasserstein loss). The value $W(s, t)$ of the Kantorovich problem, with no
#   root taken. Lesson [1](01_linear_program.ipynb).
# - **Type I error** (false positive finding). Declaring a difference where there is none. Lessons
#   [11](11_retinopathy.ipynb) and [21](21_lung_ct.ipynb).
# - **Unimodal.** Having a single peak. Lessons [3](03_smoothed_targets.ipynb) and
#   [10](10_ordinal_baselines.ipynb).
# - **Vanishing gradient.** A gradient that is nearly zero although the loss is high, so that
#   training stalls. Lessons [2](02_one_hot_targets.ipynb) and [14](14_collapse.ipynb).
# - **Warm start.** Training by one loss first, here cross-entropy, and going on from its weights
#   with another. Lesson [14](14_collapse.ipynb).
# - **Wasserstein barycenter** (barycentre). A Fréchet mean of measures under $W_2$: a $\nu$ that
#   minimises $\sum_i \lambda_i W_2^2(\nu, \mu_i)$. Lesson [16](16_barycenters.ipynb).
# - **Wasserstein distance, $W_2$** (2-Wasserstein distance). The square root of the least cost of a
#   coupling between two measures when the ground cost is the squared Euclidean distance. It is in
#   the points' own units. Lessons [5](05_convex_costs.ipynb) and [9](09_clustering_shapes.ipynb).
