"""Whether new patients' values lie on the scale of the training cohort's."""

from dataclasses import dataclass

import numpy as np

from omistrat.data.preprocessing import Preprocessing

PROFILED_FEATURES = 2000
# For the three departures: the mean z-score, and the relative change in overall level and in slope.
PATIENT_FLOORS, COHORT_FLOORS = np.array([2.5, 0.2, 0.3]), np.array([1.0, 0.15, 0.25])
PATIENT_SDS, COHORT_SDS = 6, 2.5
MIN_FEATURES = 50  # fewer may all be high in one patient for good reasons, as a panel's markers are
MIN_COHORT = 10
LARGEST_Z = 20


@dataclass(frozen=True)
class Profile:
    """How far a patient, and a cohort's median patient, may depart from the training means.

    Natural logarithms among log2 values lower the level by three tenths, and logarithms that are logged again flatten
    the slope. Biology moves single features much more than it moves either.
    """

    patient_limits: np.ndarray
    cohort_limits: np.ndarray

    @classmethod
    def fit(cls, values: np.ndarray, preprocessing: Preprocessing) -> Profile:
        """From the training patients' values of some of the features, whose `preprocessing` is given."""
        departures = np.nan_to_num(_departures(values, preprocessing)[0])
        spread = departures.std(axis=1)
        widest = np.maximum(PATIENT_SDS * spread, 1.25 * np.abs(departures).max(axis=1))
        # Rounded up, so that the model holds no patient's own value.
        limits = np.maximum(widest, PATIENT_FLOORS), np.maximum(COHORT_SDS * spread, COHORT_FLOORS)
        return cls(*(np.ceil(limit * 50) / 50 for limit in limits))

    def judge(self, values: np.ndarray, preprocessing: Preprocessing) -> tuple[np.ndarray, bool]:
        """Which patients are off the scale, each judged alone; and whether the cohort as a whole is."""
        departures, errors = _departures(values, preprocessing)
        counts = (~np.isnan(values)).sum(axis=0)
        off = np.abs(departures) > np.hypot(self.patient_limits[:, None], PATIENT_SDS * errors)
        patients = off.any(axis=0) & (counts >= MIN_FEATURES)
        if (counts > 0).sum() < MIN_COHORT:
            return patients, False
        typical, error = (np.median(np.nan_to_num(part[:, counts > 0]), axis=1) for part in (departures, errors))
        return patients, bool((np.abs(typical) > np.hypot(self.cohort_limits, COHORT_SDS * error)).any())


def _departures(values: np.ndarray, preprocessing: Preprocessing) -> tuple[np.ndarray, np.ndarray]:
    """Each patient's three departures (rows) by weighted least squares, and their errors were features independent."""
    # Without a floor, a few nearly constant features would decide.
    sd = np.maximum(preprocessing.sd, np.median(preprocessing.sd))[:, None]
    mean = preprocessing.mean[:, None]
    z = np.clip((values - mean) / sd, -LARGEST_Z, LARGEST_Z)
    measured = ~np.isnan(z)
    z[~measured] = 0
    directions = np.hstack([np.ones_like(sd), mean / sd, (mean - np.average(mean, weights=sd**-2)) / sd]).T
    information = np.square(directions) @ measured.astype(np.float32)
    information = np.where(information > 1e-6, information, np.nan)
    return directions @ z / information, information**-0.5
