"""An estate and its ownership, indexed once for all the questions that are asked of them."""

from tenancy.isolation.estate import Estate
from tenancy.isolation.holdings import Holdings
from tenancy.isolation.ownership import Ownership
from tenancy.isolation.pools import Pools
from tenancy.isolation.reach import Reach
from tenancy.isolation.standing import Standings


class Survey:
    def __init__(self, estate: Estate, ownership: Ownership) -> None:
        self.estate, self.ownership = estate, ownership
        self.reach = Reach(estate)
        self.holdings = Holdings(estate, ownership)
        self.standings = Standings(self.reach, ownership, self.holdings)
        self.pools = Pools(self.reach, ownership, self.holdings)
