// SPDX-License-Identifier: MIT
pragma solidity 0.8.28;

/// What other contracts call on a public token.
interface IERC20 {
    function transfer(address to, uint256 value) external returns (bool);
    function transferFrom(address from, address to, uint256 value) external returns (bool);
    function balanceOf(address account) external view returns (uint256);
    function decimals() external view returns (uint8);
}
