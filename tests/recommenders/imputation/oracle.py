"""docs/imputation-ds.md, stage by stage, with dense arrays and no shortcut."""

import numpy as np
from scipy.special import softmax


def beliefs_of(templates, output):
    near = 1 / (1 + ((templates - output) ** 2).sum(axis=1))
    phi = near / near.sum()
    others = np.array([np.prod(np.delete(1 - phi, label)) for label in range(len(phi))])
    return phi * others / (1 - phi * (1 - others))


class Oracle:
    def __init__(self, ratings, settings, panel=None):
        self.settings, scale, users = settings, ratings.scale, range(ratings.n_users)
        panel = np.arange(ratings.n_users) if panel is None else panel
        labels = 1 + np.minimum(4, np.floor(5 * (ratings.values.astype(float) - scale.low) / scale.span))
        self.labels = np.unique(labels)
        self.values = np.array([ratings.values[labels == label].mean(dtype=float) for label in self.labels])
        self.shares = np.array([np.mean(labels == label) for label in self.labels])
        self.given = given = ratings.matrix(labels).toarray()

        def distance(u, v):
            both = (given[u] > 0) & (given[v] > 0)
            gaps = ((given[u] - given[v])[both] ** 2).sum() / (2 * labels.var())
            return (u != v) * (gaps + settings.shrinkage) / (both.sum() + settings.shrinkage)

        far = np.array([[distance(u, v) if v in panel else 1 for v in users] for u in users])
        gammas = np.exp(-far[:, panel] / (2 * settings.h**2)).mean(axis=1) ** settings.beta
        widths = [np.average(gammas[panel], weights=(given[panel] == c).sum(axis=1)) for c in self.labels]

        counts, most = ratings.item_counts, settings.cells // len(given)
        personal = [np.sum(counts >= count) <= most for count in counts]
        filled = given.copy()
        for u, item in zip(*np.nonzero(given == 0), strict=True):
            costs = []
            for label, share, width in zip(self.labels, self.shares, widths, strict=True):
                samples = far[u, given[:, item] == label] ** personal[item]  # else all are strangers
                kernel = np.exp(-samples / (2 * width**2)).sum() / max(len(samples), 1)
                local = (samples <= (settings.rho * width) ** 2).sum()
                local += (len(samples) + share) / (np.count_nonzero(given[:, item]) + 1)
                costs.append(2 * (1 - kernel) / local)
            filled[u, item] = self.labels[np.argmin(costs)]
        tau = np.where(given > 0, settings.tau_observed, settings.tau_imputed)[..., None]
        self.outputs = softmax(-((self.labels - filled[..., None]) ** 2) / (2 * tau**2), axis=2)

    def cosines(self, user):
        cosines = self.given @ self.given[user] / np.linalg.norm(self.given, axis=1)
        cosines[user] = -1
        return cosines

    def masses_and_support(self, user):
        settings, given = self.settings, self.given
        experts = np.argsort(-self.cosines(user))[: min(settings.experts, len(given) - 1)]
        own = given[user] == self.labels[:, None]
        everyone = (given == self.labels[:, None, None]).sum(axis=1)
        logs = np.zeros((given.shape[1], len(self.labels)))
        for outputs in self.outputs[experts]:
            common = everyone @ outputs / everyone.sum(axis=1, keepdims=True)
            templates = (own @ outputs + settings.kappa * common) / (
                own.sum(axis=1)[:, None] + settings.kappa
            )
            logs += np.log([beliefs_of(templates, output) for output in outputs])
        prior = (own.sum(axis=1) + settings.alpha * self.shares) / (own.sum() + settings.alpha)
        masses = softmax(np.log(prior) + 40 / len(experts) * logs, axis=1)
        return masses, (given[experts] > 0).mean(axis=0)
