"""How each of Salt's own functions reports failure. docs/contracts.md has the format. Imports no Salt."""

from saltext.reconcile.contract_files import ContractError
from saltext.reconcile.contracts.files import contract_for
from saltext.reconcile.policy.contracts.model import Contract, Failure, Relayed

__all__ = ["Contract", "ContractError", "Failure", "Relayed", "contract_for"]
