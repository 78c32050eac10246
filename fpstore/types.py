"""What the methods of `Store` and `PatternSpace` return, for annotations."""

from fpstore.analysis.class_index import Pattern
from fpstore.analysis.comparison import Comparison
from fpstore.analysis.period_comparison import PeriodComparison, SegmentComparison
from fpstore.analysis.rule_query import Rule
from fpstore.model.changes import Changes, ClassChange
from fpstore.model.findings import DampedPattern, Finding, Shortlist
from fpstore.model.listing import ItemsetListing, Listing, RuleListing
from fpstore.model.offers import Partner, Recommendation
from fpstore.model.patterns import EquivalenceClass, Itemset, ItemsetChanges, PatternChange
from fpstore.model.timeline import Crossing, PeriodSupport, Run, SweepPoint, Walk, WalkEvent, WalkStep
from fpstore.model.verification import Verification
from fpstore.services.admin.status import Status
from fpstore.services.ingest.load import Loaded
from fpstore.services.query.patterns import ClassPattern
from fpstore.services.query.summary import SpaceSummary
from fpstore.services.query.support import StoredBasket
from fpstore.services.sync.alerts import Sighting

__all__ = [
    "Changes",
    "ClassChange",
    "ClassPattern",
    "Comparison",
    "Crossing",
    "DampedPattern",
    "EquivalenceClass",
    "Finding",
    "Itemset",
    "ItemsetChanges",
    "ItemsetListing",
    "Listing",
    "Loaded",
    "Partner",
    "Pattern",
    "PatternChange",
    "PeriodComparison",
    "PeriodSupport",
    "Recommendation",
    "Rule",
    "RuleListing",
    "Run",
    "SegmentComparison",
    "Shortlist",
    "Sighting",
    "SpaceSummary",
    "Status",
    "StoredBasket",
    "SweepPoint",
    "Verification",
    "Walk",
    "WalkEvent",
    "WalkStep",
]
