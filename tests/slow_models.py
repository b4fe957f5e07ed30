import time

from sklearn.linear_model import LogisticRegression


class SlowToScore(LogisticRegression):
    def predict_proba(self, X):
        until = time.thread_time() + 3e-4 * len(X)
        while time.thread_time() < until:
            pass
        return super().predict_proba(X)
